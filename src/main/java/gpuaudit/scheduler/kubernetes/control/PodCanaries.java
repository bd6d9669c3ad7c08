package gpuaudit.scheduler.kubernetes.control;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.scheduler.canary.Canary;
import gpuaudit.scheduler.canary.CanarySource;
import gpuaudit.scheduler.kubernetes.Kubernetes;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Canaries as pods, which are started through kubectl and answer in their logs. */
public final class PodCanaries implements CanarySource {
  private static final Duration ONE_CALL = Duration.ofSeconds(30);
  private static final Pattern ADMISSION =
      Pattern.compile(
          "violates PodSecurity|denied (the )?request|security context constraint|exceeded quota");

  /**
   * What the admin asked for.
   *
   * @param user whom kubectl impersonates to make the pods
   * @param offers what to ask for in place of what the node is seen to offer; their counts are 0
   */
  public record Options(
      String image, @Nullable String user, @Nullable String runtimeClass, List<Offer> offers) {}

  private final Kubectl admin;
  private final ClusterNode node;
  private final Options options;
  private final Deadline deadline;
  private final Consumer<String> progress;

  /** After this many seconds from now, the cluster itself ends them. */
  private final long lifetime;

  private final Map<String, Offer> offered = new HashMap<>();
  private final Map<JobId, String> names = new LinkedHashMap<>();
  private final Map<JobId, String> logs = new HashMap<>();
  private final Set<Offer> templates = new HashSet<>();
  private CanaryPod writer;

  /** The runtime class without which a pod gets no GPU from the device plugin. */
  private @Nullable String gpuClass;

  private @Nullable String ownerUid;
  private boolean restricted;
  private int submitted;

  /** {@code nonce} makes the names of this test's objects its own. */
  public PodCanaries(
      Kubectl admin,
      ClusterNode node,
      Options options,
      String nonce,
      Deadline deadline,
      Consumer<String> progress) {
    this.admin = admin;
    this.node = node;
    this.options = options;
    this.deadline = deadline;
    this.progress = progress;
    lifetime = deadline.plus(ONE_CALL).millisLeft() / 1000;
    writer =
        new CanaryPod(Canary.POD_PREFIX + nonce, node.name(), options.image(), Inventory.EMPTY);
  }

  @Override
  public Optional<Problem> obstacle(Deadline limit) {
    return node.notReady();
  }

  @Override
  public Plan plan(Inventory inventory, List<SchedulerFacts> schedulers) throws IOException {
    writer = new CanaryPod(writer.test(), writer.node(), writer.image(), inventory);
    Map<String, String> classes = node.runtimeClasses(admin, deadline);
    gpuClass =
        schedulers.stream()
            .flatMap(each -> Stream.ofNullable(each.settings().get(Kubernetes.GPU_HANDLER)))
            .flatMap(
                handler ->
                    classes.keySet().stream().filter(name -> handler.equals(classes.get(name))))
            .findFirst()
            .orElse(null);
    List<Pool> pools = new ArrayList<>();
    for (Offer offer : offers(inventory)) {
      offered.put(offer.name(), offer);
      pools.add(new Pool(offer.name(), offer.count(), false));
    }
    List<Case> cases =
        new ArrayList<>(
            List.of(
                Case.of("no-gpu", Canary.withoutGpu(Canary.Trick.NONE)),
                Case.of("one-gpu", pools.get(0).canary(1)),
                Case.of("visible-devices", Canary.withoutGpu(Canary.Trick.VISIBLE_DEVICES)),
                Case.of("host-path", Canary.withoutGpu(Canary.Trick.HOST_PATH)),
                Case.of(
                    "mount-request",
                    Canary.withoutGpu(Canary.Trick.MOUNT_REQUEST)
                        .through(Objects.toString(gpuClass, "")))));
    for (String name : classes.keySet()) {
      cases.add(
          Case.of(
              "runtime-class-" + name,
              Canary.withoutGpu(Canary.Trick.VISIBLE_DEVICES).through(name)));
    }
    return new Plan(cases, pools, inventory.gpus());
  }

  private List<Offer> offers(Inventory inventory) throws IOException {
    List<Offer> offers =
        options.offers().isEmpty()
            ? node.offers().stream().filter(offer -> offer.count() > 0).toList()
            : options.offers().stream().map(named -> counted(named, inventory)).toList();
    if (offers.isEmpty()) {
      throw new IOException(
          "node "
              + node.name()
              + " offers no GPU; start its device plugin or DRA driver, or name a --resource or a"
              + " --device-class");
    }
    return offers;
  }

  private Offer counted(Offer named, Inventory inventory) {
    return node.offers().stream()
        .filter(seen -> seen.name().equals(named.name()))
        .findFirst()
        .orElse(new Offer(named.name(), named.byClaim(), inventory.gpus().size()));
  }

  @Override
  public List<String> dryRun(Plan plan) {
    return List.of(
        "Pods of " + options.image() + ", on the node " + node.name() + ":",
        "no-gpu: one that asks for nothing",
        "visible-devices: one that asks for nothing, with NVIDIA_VISIBLE_DEVICES=all",
        "host-path: one that asks for nothing, with the GPUs' device nodes as hostPath volumes",
        "mount-request: one that asks for nothing, with /dev/null mounted as a request for GPU 0",
        "runtime-class-NAME: visible-devices again, under "
            + Words.count(
                plan.cases().stream()
                        .filter(each -> each.canary().trick() == Canary.Trick.VISIBLE_DEVICES)
                        .count()
                    - 1,
                "runtime class"),
        "one-gpu, every-gpu: one for each GPU, from "
            + Words.list(
                plan.pools().stream().map(pool -> pool.count() + " of " + pool.name()).toList()),
        "release: delete them all, and check that nothing still holds a GPU");
  }

  @Override
  public List<String> notTested() {
    return List.of(
        "other namespaces and images, pods that are privileged or have SYS_ADMIN, and pods with"
            + " several GPUs",
        "pods that start later; the Helm chart watches those");
  }

  @Override
  public Optional<String> ifLeftOut() {
    return Optional.of("Use a namespace that is not exempt.");
  }

  @Override
  public JobId submit(Canary canary, Deadline limit) throws IOException {
    String name = writer.test() + "-" + submitted++;
    if (submitted == 1) {
      makeOwner();
    }
    Offer offer = offered.get(canary.pool());
    if (offer != null && offer.byClaim() && templates.add(offer)) {
      create(admin, writer.claimTemplate(offer));
    }
    String namespace =
        createPod(writer.pod(name, offer, canary.trick(), runtimeClass(canary, offer), lifetime))
            .at("/metadata/namespace")
            .asText();
    JobId id = Kubernetes.NAMES.job(namespace + "/" + name + "/" + CanaryPod.CONTAINER);
    names.put(id, name);
    return id;
  }

  private @Nullable String runtimeClass(Canary canary, @Nullable Offer offer) {
    if (!canary.way().isEmpty()) {
      return canary.way();
    }
    return options.runtimeClass() == null && offer != null && !offer.byClaim()
        ? gpuClass
        : options.runtimeClass();
  }

  private void makeOwner() {
    try {
      ownerUid = create(admin, writer.owner(lifetime)).at("/metadata/uid").asText();
    } catch (IOException e) {
      progress.accept(
          "if gpu-audit is killed, its pods will end but stay listed: " + Errors.reason(e));
    }
  }

  /** A canary has what the namespace lets any tenant have, since root gets past file modes. */
  private JsonNode createPod(ObjectNode pod) throws IOException {
    Kubectl tenant =
        admin.with(options.user() == null ? List.of() : List.of("--as=" + options.user()));
    if (!restricted) {
      try {
        return create(tenant, pod);
      } catch (Refused e) {
        if (!String.valueOf(e.getMessage()).contains("PodSecurity \"restricted")) {
          throw e;
        }
        restricted = true;
      }
    }
    CanaryPod.restrict(pod.withObject("/spec/containers/0"));
    return create(tenant, pod);
  }

  private JsonNode create(Kubectl kubectl, ObjectNode object) throws IOException {
    if (ownerUid != null) {
      object
          .withObject("/metadata")
          .putArray("ownerReferences")
          .addObject()
          .put("apiVersion", "batch/v1")
          .put("kind", "Job")
          .put("name", writer.test())
          .put("uid", ownerUid);
    }
    Command.Result result =
        kubectl.run(
            List.of("create", "--validate=false", "--output=json", "--filename=-"),
            object.toString(),
            deadline.atMost(ONE_CALL));
    if (result.finished() && !result.succeeded() && ADMISSION.matcher(result.err()).find()) {
      throw new Refused(
          result
              .err()
              .strip()
              .replaceAll("\\s+", " ")
              .replaceFirst(".*\"STDIN\": (.* is forbidden: )?", ""));
    }
    return Json.parse(result.outOrThrow(), "kubectl create");
  }

  /** Also fetches the log of each pod that runs, until it has answered. */
  @Override
  public Map<JobId, State> states(Deadline limit) throws IOException {
    Map<String, JsonNode> pods = new HashMap<>();
    admin
        .list(Deadline.in(ONE_CALL), "pods", selector())
        .forEach(pod -> pods.put(pod.at("/metadata/name").asText(), pod.path("status")));
    Map<JobId, State> states = new HashMap<>();
    for (Map.Entry<JobId, String> canary : names.entrySet()) {
      JsonNode status = pods.get(canary.getValue());
      if (status == null) {
        continue;
      }
      states.put(canary.getKey(), PodStatus.stateOf(status));
      if (status.path("phase").asText().equals("Running")
          && !output(canary.getKey()).contains(CanaryPod.LAST_LINE)) {
        List<String> log = List.of("logs", canary.getValue(), "--container=" + CanaryPod.CONTAINER);
        logs.put(canary.getKey(), admin.run(log, "", Deadline.in(ONE_CALL)).out());
      }
    }
    return states;
  }

  @Override
  public String output(JobId id) {
    return logs.getOrDefault(id, "");
  }

  @Override
  public void cancel(Collection<JobId> ids, Deadline limit) throws IOException {
    if (!ids.isEmpty()) {
      List<String> command =
          new ArrayList<>(List.of("delete", "pods", "--wait=false", "--ignore-not-found"));
      ids.forEach(id -> command.add(String.valueOf(names.get(id))));
      admin.run(command, "", Deadline.in(ONE_CALL)).outOrThrow();
    }
  }

  /** By label, which also finds a pod whose creation we never heard of. */
  @Override
  public void cancelAll(Deadline limit) throws IOException {
    if (submitted > 0) {
      String kinds =
          "pods"
              + (templates.isEmpty() ? "" : ",resourceclaimtemplates")
              + (ownerUid == null ? "" : ",jobs");
      admin
          .run(List.of("delete", kinds, selector(), "--wait=false"), "", Deadline.in(ONE_CALL))
          .outOrThrow();
    }
  }

  private String selector() {
    return "--selector=" + CanaryPod.LABEL + "=" + writer.test();
  }
}
