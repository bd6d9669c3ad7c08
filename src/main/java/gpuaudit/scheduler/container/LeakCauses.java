package gpuaudit.scheduler.container;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceRule;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.settings.Settings;
import gpuaudit.scheduler.canary.Canary;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The ways by which a container gets GPUs that it was not granted, and how to close each.
 *
 * @param byCdi the platform hands out GPUs without NVIDIA's variable
 * @param fractions pods run here that get a fraction of a GPU through that variable
 */
record LeakCauses(
    Platform platform,
    Inventory inventory,
    Toolkit toolkit,
    Runtimes runtimes,
    boolean byCdi,
    boolean fractions) {
  private static final String OPEN_DOOR =
      "gives any container the GPUs that its own "
          + ContainerSpec.VISIBLE
          + " names. CUDA's images name them all.";

  /** In the order in which a runtime goes by them. */
  Stream<Diagnosis> of(Subject subject) {
    ContainerSpec started = subject.started();
    return Stream.of(
            subject.leak(
                Cause.CONTAINER_PRIVILEGED,
                started.privileged() ? inventory.gpus() : List.of(),
                "It is privileged, which opens every device.",
                Fix.of(platform.unprivileged).then(platform.podSecurity)),
            started.wildcards().stream().flatMap(rule -> byRule(subject, rule)),
            subject.leak(
                Cause.VISIBLE_DEVICES_MOUNT,
                subject.notGranted(toolkit.obeysMounts() ? subject.byMounts() : List.of()),
                "It has /dev/null mounted below "
                    + ContainerSpec.BY_MOUNT
                    + ", which NVIDIA's runtime takes for a request.",
                Fix.of("Start it again without that mount.").then(platform.podSecurity)),
            byVariable(subject),
            subject.leak(
                Cause.PASSED_NOT_GRANTED,
                subject.notGranted(subject.passed()),
                "Its runtime was told to pass them in.",
                Fix.of(
                    "Find what added the devices, such as a CDI annotation, an NRI plugin or a"
                        + " webhook, and start it again without them.")),
            exemption(subject))
        .flatMap(Function.identity());
  }

  private Stream<Diagnosis> byRule(Subject subject, DeviceRule rule) {
    return subject.leak(
        Cause.CONTAINER_DEVICE_RULE,
        ContainerSpec.openedBy(rule, inventory),
        "It has the device rule \""
            + rule.pattern()
            + "\", and can make any node that the rule fits.",
        Fix.of(
            "Drop --device-cgroup-rule '"
                + rule.pattern()
                + "', and request the GPUs with --gpus or --device."));
  }

  private Stream<Diagnosis> byVariable(Subject subject) {
    List<Gpu> beyond = subject.notGranted(subject.byVariable());
    if (!toolkit.obeysVariable() && subject.started().sysAdmin()) {
      return subject.leak(
          Cause.CONTAINER_SYS_ADMIN,
          beyond,
          "It has the capability SYS_ADMIN, for which NVIDIA's runtime obeys its "
              + ContainerSpec.VISIBLE
              + " whatever the settings.",
          Fix.of("Start it again without that capability.").then(platform.podSecurity));
    }
    return subject.leak(
        Cause.VISIBLE_DEVICES_VARIABLE,
        beyond,
        "NVIDIA's runtime grants what "
            + ContainerSpec.VISIBLE
            + " names, and "
            + (platform == Platform.KUBERNETES ? "the image or the pod" : "its image")
            + " has set it.",
        closeTheVariable().then(platform.withoutVariable));
  }

  private static Stream<Diagnosis> exemption(Subject subject) {
    return Stream.ofNullable(subject.claim().workload())
        .filter(workload -> !workload.inPod() || subject.started().helpsItself())
        // To exempt the canaries would only blind the acceptance test.
        .filter(workload -> !workload.name().contains("/" + Canary.POD_PREFIX))
        .map(
            workload ->
                Subject.about(subject.job(), Cause.EXEMPTION, List.of())
                    .saying("", Settings.Exempt.advice(workload.exemption()))
                    .hint(Symptom.ANY_LEAK));
  }

  private Fix closeTheVariable() {
    // Docker's --gpus works through the variable, so the toolkit's setting must stay.
    if (platform != Platform.KUBERNETES) {
      return Fix.of(
          runtimes.nvidiaByDefault()
              ? "Don't make NVIDIA's runtime the default (\"default-runtime\" in Docker's"
                  + " daemon.json), and request GPUs with --gpus or --device."
              : "");
    }
    if (fractions) {
      return Fix.of(
          "Pods with a fraction of a GPU need the variable, so leave the toolkit as it is. Have an"
              + " admission policy set it to void in every pod that requests no GPU.");
    }
    return Fix.of(toolkit.obeysVariable() ? toolkit.ignoreTheVariable(byCdi) : "")
        .then(platform.podSecurity);
  }

  /** The door that the next container could come through. A class may exist only as a handler. */
  Optional<Diagnosis> forecast() {
    if (!toolkit.obeysVariable() || fractions || runtimes.nvidias().isEmpty()) {
      return Optional.empty();
    }
    if (runtimes.nvidiaByDefault()) {
      return openDoor("NVIDIA's runtime is the default, and ", Diagnosis.Forecast::new);
    }
    for (String handler : runtimes.nvidiaClasses()) {
      if (runtimes.inUse().test(runtimes.classes().getOrDefault(handler, ""))) {
        return openDoor(
            "Any pod may name the runtime class for " + handler + ", and NVIDIA's runtime then ",
            Diagnosis.Forecast::new);
      }
    }
    return openDoor(
        "If `kubectl get runtimeclass` shows the handler "
            + runtimes.nvidiaClasses().get(0)
            + ", any pod may name that runtime class. NVIDIA's runtime then ",
        Diagnosis.Possibility::new);
  }

  private Optional<Diagnosis> openDoor(String lead, Function<Diagnosis.Statement, Diagnosis> kind) {
    return Optional.of(
        Diagnosis.of(platform.id, Cause.VISIBLE_DEVICES_VARIABLE)
            .saying(lead + OPEN_DOOR, closeTheVariable())
            .as(kind));
  }
}
