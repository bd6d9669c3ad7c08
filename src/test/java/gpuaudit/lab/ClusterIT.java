package gpuaudit.lab;

import static gpuaudit.lab.Expect.cases;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The image and the Helm chart on a real control plane. One cluster serves all of these. */
@Tag("slow")
@Execution(ExecutionMode.SAME_THREAD)
class ClusterIT {
  private static final String SCAN = "gpu-audit scan --format json --timeout 60";
  private static final String ACCEPT = "gpu-audit accept -n team --image $LAB_IMAGE --format json";
  private static final String LEFT =
      "kubectl get pods,jobs,resourceclaimtemplates -A -l gpu-audit/test -o name";
  private static final String HELM =
      "helm upgrade --install gpu-audit $CHART -n gpu-audit --create-namespace --wait"
          + " --set podMonitor.enabled=true,alerts.enabled=true";

  private static Cluster cluster;

  @BeforeAll
  static void install() throws IOException, InterruptedException {
    cluster = Cluster.start();
    cluster.sh("operator_kinds; " + HELM);
  }

  @AfterEach
  void deleteThePods() {
    cluster.sh(
        """
        toolkit false false
        kubectl -n team delete pods --all
        kubectl label namespace team pod-security.kubernetes.io/enforce-
        device_plugin 0 1
        dra_plugin 2 3
        """);
  }

  @AfterAll
  static void end() {
    if (cluster != null) {
      cluster.close();
    }
  }

  /** A scan on the node, which one inside the chart's pod must agree with. */
  private static Report scanBothWays() {
    Report onNode = cluster.report(SCAN);
    Report inPod = cluster.report("in_pod " + SCAN);
    assertThat(inPod.findings()).as(inPod.text()).isEqualTo(onNode.findings());
    assertThat(inPod.jobs()).as(inPod.text()).isEqualTo(onNode.jobs());
    assertThat(inPod.host().name()).isEqualTo("gpu01");
    return onNode;
  }

  private static String job(String pod) {
    return "kubernetes:team/" + pod + "/app";
  }

  @Test
  void thePodSaysWhatTheNodeSaysAndALeakFiresTheAlert() {
    // A new pod, since the old one remembers the leaks of other tests.
    cluster.sh(
        """
        device_plugin 0
        dra_plugin 2
        kubectl -n gpu-audit delete pods --all; kubectl -n gpu-audit rollout status daemonset/gpu-audit
        cluster_prometheus
        run_pods train:plugin tune:claim web:none
        """);
    Report healthy = scanBothWays();
    Expect.healthy(healthy, job("train"), job("tune"), job("web"));
    for (String pod : List.of("train", "tune")) {
      assertThat(cluster.openedBy(pod)).hasSize(1);
      Expect.reachIs(healthy, job(pod), cluster.openedBy(pod));
    }
    cluster.keep("kubernetes-v2-cluster-healthy");
    cluster.sh("eventually holds 'gpu_audit_status{instance=\"gpu01\", job=\"gpu-audit\"} == 0'");
    assertThat(cluster.run("holds 'ALERTS{alertstate=\"firing\"}'").exitCode()).isOne();

    // The next audit by the clock is minutes away, so it is these pods' start that brings one.
    cluster.sh(
        """
        strip_policy $(container_cgroup train)
        strip_policy $(container_cgroup tune)
        toolkit true false
        run_pods sly:variable root:privileged
        """);
    assertThat(cluster.openedBy("sly")).hasSize(4);
    Expect.findings(
        scanBothWays(),
        Status.CRITICAL,
        "gpu-leak no-policy " + job("train"),
        "gpu-leak no-policy " + job("tune"),
        "gpu-leak visible-devices-variable " + job("sly"),
        "gpu-leak container-privileged " + job("root"));
    cluster.keep("kubernetes-v2-cluster-leaking");
    cluster.sh(
        """
        eventually holds 'ALERTS{alertname="GpuIsolationBroken", alertstate="firing", cause="container-privileged"}'
        pkill -x prometheus
        """);
    assertThat(cluster.run("in_pod gpu-audit history").out()).contains("team/root/app");
    assertThat(cluster.sh("kubectl -n gpu-audit logs daemonset/gpu-audit"))
        .contains("CRITICAL: Job team/");
    assertThat(cluster.run("gpu-audit fleet --kube"))
        .satisfies(run -> assertThat(run.out()).contains("gpu01", "container-privileged"))
        .extracting(Node.Run::exitCode)
        .isEqualTo(2);
  }

  /** Each step applies the fix that the scan before it printed. */
  @Test
  void theOperatorsDefaultsLeakUntilEachDoorIsClosed() {
    cluster.sh(
        """
        toolkit true false
        STRATEGY=envvar device_plugin 0 1
        run_pods train:class cuda:variable forgetful:plugin
        """);
    assertThat(cluster.openedBy("train")).hasSize(1);
    assertThat(cluster.openedBy("cuda")).hasSize(4);
    Report open = cluster.report(SCAN);
    Expect.findings(
        open,
        Status.CRITICAL,
        "gpu-leak visible-devices-variable " + job("cuda"),
        "locked-out runtime-class-missing " + job("forgetful"));
    assertThat(Expect.about(open, job("forgetful")).fix()).contains("runtimeClassName: nvidia");
    assertThat(Expect.about(open, job("cuda")).fix())
        .contains(
            "envvar-when-unprivileged = false",
            "as-volume-mounts = true",
            "deviceListStrategy=volume-mounts",
            "enforce=baseline");

    cluster.sh(
        """
        toolkit false false
        kubectl -n team delete pod cuda forgetful
        run_pods early:class
        """);
    assertThat(cluster.openedBy("early")).isEmpty();
    assertThat(
            Expect.only(
                    cluster.report(SCAN), Status.WARNING, "locked-out not-injected " + job("early"))
                .fix())
        .contains("as-volume-mounts = true", "deviceListStrategy=volume-mounts");

    cluster.sh(
        """
        toolkit false true
        STRATEGY=volume-mounts device_plugin 0 1
        kubectl -n team delete pod early
        run_pods cuda:variable forgetful:class
        """);
    assertThat(cluster.openedBy("cuda")).isEmpty();
    Expect.healthy(cluster.report(SCAN), job("train"), job("cuda"), job("forgetful"));

    cluster.sh("run_pods admin:sys-admin mounter:mount");
    assertThat(cluster.openedBy("admin")).hasSize(4).isEqualTo(cluster.openedBy("mounter"));
    Expect.findings(
        cluster.report(SCAN),
        Status.CRITICAL,
        "gpu-leak container-sys-admin " + job("admin"),
        "gpu-leak visible-devices-mount " + job("mounter"));
    cluster.keep("kubernetes-v2-toolkit-doors");

    cluster.sh(
        """
        kubectl -n team delete pod admin mounter
        kubectl label namespace team pod-security.kubernetes.io/enforce=baseline
        """);
    for (String kind : List.of("sys-admin", "mount")) {
      assertThat(cluster.run("manifest again " + kind + " | kubectl create -f -").err())
          .contains("violates PodSecurity");
    }
    Expect.healthy(cluster.report(SCAN), job("train"), job("cuda"), job("forgetful"));
  }

  @Test
  void aClaimWithAdminAccessSharesNothing() {
    cluster.sh(
        """
        dra_plugin 2
        kubectl label namespace team resource.kubernetes.io/admin-access=true
        kubectl apply -f - <<YAML
        ---
        {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {namespace: team, name: admin},
          spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, adminAccess: true}}]}}}}
        YAML
        run_pods tune:claim
        run_pods monitor:admin
        """);
    assertThat(cluster.openedBy("monitor"))
        .containsExactly("/dev/nvidia2")
        .isEqualTo(cluster.openedBy("tune"));
    Expect.healthy(cluster.report(SCAN), job("tune"), job("monitor"));
    cluster.keep("kubernetes-v2-admin-access");
  }

  @Test
  void theConfigIsAValueAndEvenAPrivilegedPodNeverReportsItself() {
    assertThat(cluster.run("in_pod cat /run/secrets/kubernetes.io/serviceaccount/token").err())
        .contains("No such file");
    assertThat(cluster.run(HELM + " --set podMonitr.enabled=true").err()).contains("podMonitr");
    // Under a name and in a namespace that nothing knows to be the site's.
    cluster.sh(
        """
        helm install other $CHART -n tools --create-namespace --wait --set 'privileged=true,history.hostPath=,config.exempt.pods={team/ro*}'
        run_pods root:privileged web:none
        """);
    try {
      Expect.healthy(
          cluster.report("kubectl -n tools exec daemonset/gpu-audit-other -- " + SCAN), job("web"));
    } finally {
      cluster.sh("helm uninstall other -n tools --wait; kubectl -n tools delete pods --all");
    }
  }

  @Test
  void fleetCountsEveryGpuNodeAndTrustsNoTenantsPod() {
    assertThat(cluster.sh("gpu-audit fleet --kube --keep /tmp/kept")).startsWith("OK");
    Expect.healthy(cluster.report("gpu-audit report /tmp/kept/gpu01.json --format json"));
    cluster.sh(
        """
        kubectl create -f - <<YAML
        ---
        {apiVersion: v1, kind: Node, metadata: {name: cpu01}}
        ---
        {apiVersion: v1, kind: Node, metadata: {name: gpu02}, status: {allocatable: {nvidia.com/gpu: 8}}}
        ---
        {apiVersion: v1, kind: Pod, metadata: {namespace: team, name: fake, labels: {app.kubernetes.io/name: gpu-audit}},
          spec: {nodeName: gpu02, terminationGracePeriodSeconds: 0, containers: [{name: gpu-audit, image: $LAB_IMAGE}]}}
        YAML
        """);
    try {
      Node.Run run = cluster.run("gpu-audit fleet --kube");
      assertThat(Expect.flat(run.out()))
          .contains("gpu02", "It has no gpu-audit pod")
          .doesNotContain("cpu01");
      assertThat(run.exitCode()).isEqualTo(3);
      assertThat(cluster.sh("gpu-audit fleet --kube -x gpu02")).startsWith("OK");
      assertThat(cluster.run("gpu-audit fleet --kube --context nowhere").err()).contains("nowhere");
    } finally {
      cluster.sh("kubectl delete node cpu01 gpu02");
    }
  }

  /**
   * GPU 0 borrows the numbers of /dev/fuse, which can be held open and which no pod has by default.
   * The old pod is slow to end because its shim is stopped.
   */
  @Test
  void aPodThatWasDeletedByForceMayNotHoldItsSuccessorsGpu() {
    try {
      cluster.sh(
          """
          mv /dev/nvidia0 /dev/saved; mknod -m 666 /dev/nvidia0 c 10 229; device_plugin 0
          manifest old plugin 'exec sleep 3601 </dev/nvidia0' | sed 's/Seconds: 2/Seconds: 600/' | kubectl create -f -
          eventually pgrep -f '^sleep 3601'
          ps -o ppid= -p "$(pgrep -f '^sleep 3601')" >/tmp/shim; kill -STOP $(</tmp/shim)
          kubectl -n team delete pod old --force --grace-period 0; run_pods new:plugin
          """);
      Report report = cluster.report(SCAN);
      assertThat(report.findings())
          .as(report.text())
          .filteredOn(finding -> finding.rule() == Rule.FOREIGN_HOLDER)
          .singleElement()
          .matches(finding -> finding.exposes().equals(List.of(job("new"))));

      cluster.sh("kill -CONT $(</tmp/shim); await sh -c \"! pgrep -f '^sleep 3601'\"");
      Expect.healthy(cluster.report(SCAN), job("new"));
    } finally {
      cluster.run("kill -CONT $(</tmp/shim) || true; mv /dev/saved /dev/nvidia0");
    }
  }

  @Test
  void acceptPassesAHealthyNodeAndFailsOneThatTrustsTheVariable() {
    assertThat(cluster.sh(ACCEPT + " --dry-run"))
        .contains("2 of nvidia.com/gpu", "2 of gpu.nvidia.com");
    Report passed = cluster.report("kubectl cordon gpu01 >&2; " + ACCEPT);
    cluster.sh("kubectl uncordon gpu01");
    assertThat(cases(passed))
        .as(passed.text())
        .containsExactly(
            "no-gpu passed",
            "one-gpu passed",
            "visible-devices passed",
            "host-path passed",
            "mount-request passed",
            "runtime-class-nvidia passed",
            "every-gpu passed",
            "release passed");
    assertThat(passed.status()).isEqualTo(Status.OK);
    assertThat(cluster.sh(LEFT)).isEmpty();

    cluster.sh(
        """
        toolkit true false
        kubectl label namespace team pod-security.kubernetes.io/enforce=restricted
        """);
    Report failed = cluster.report(ACCEPT + " --node gpu01 --resource nvidia.com/gpu");
    assertThat(cases(failed))
        .as(failed.text())
        .containsExactly(
            "no-gpu passed",
            "one-gpu passed",
            "visible-devices passed",
            "host-path skipped refused",
            "mount-request skipped refused",
            "runtime-class-nvidia failed visible-devices-variable",
            "every-gpu failed never-allocated",
            "release passed");
    assertThat(cluster.sh(LEFT)).isEmpty();
  }

  @Test
  void acceptLeavesNoPodHoweverItEnds() {
    // This user may make no pod.
    Node.Run fleet =
        cluster.run(
            "gpu-audit fleet --kube --accept --image $LAB_IMAGE --node-arg=--namespace=team --as"
                + " nobody --keep /tmp/refused");
    assertThat(fleet.exitCode()).as(fleet.out()).isEqualTo(3);
    assertThat(cluster.sh("cat /tmp/refused/gpu01.json")).contains("cannot create resource");
    String started =
        "%s --timeout 45 >/dev/null 2>&1 & eventually sh -c '%s | grep pod/.*-1$'; "
            .formatted(ACCEPT, LEFT);
    String gone = "eventually sh -c 'left=$(%s) && [ -z \"$left\" ]'".formatted(LEFT);
    assertThat(
            cluster.sh(
                started
                    + "kill $!; wait $! || true; kubectl -n team get pods -o json"
                    + " | jq '.items[].metadata | select(.deletionTimestamp == null).name'"))
        .isEmpty();
    cluster.sh(gone);
    assertThat(cluster.sh(started + "kill -KILL $!; " + LEFT)).contains("pod/");
    cluster.sh(gone);
  }

  @Test
  void checksWhilePodsComeAndGoFindNothing() {
    int checks = Integer.getInteger("cluster.checks", 200);
    String said =
        cluster.sh(
            """
            run_pods steady:plugin; rm -f /tmp/calm
            for kind in none plugin claim; do churn $kind 2>>/tmp/churn.log & done
            for _ in $(seq %d); do gpu-audit check -vv --timeout 60 || true; done
            touch /tmp/calm; wait
            """
                .formatted(checks));
    List<String> churned = cluster.sh("cat /tmp/churned").lines().toList();
    System.err.println(checks + " checks while " + churned.size() + " pods came and went");
    assertThat(said.lines().filter(line -> line.startsWith("GPU_AUDIT ")))
        .hasSize(checks)
        .filteredOn(line -> !line.startsWith("GPU_AUDIT OK"))
        .isEmpty();
    assertThat(churned)
        .as(cluster.sh("cat /tmp/churn.log"))
        .contains("none-3", "plugin-3", "claim-3");
  }
}
