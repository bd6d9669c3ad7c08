package gpuaudit.model.evidence;

import gpuaudit.Nodes;
import gpuaudit.audit.config.ConfigFile;
import gpuaudit.audit.rules.Judge;
import gpuaudit.audit.rules.Waivers;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.TestCase;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.text.Words;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Builds the evidence of a small Slurm node. GPUs go by their labels, jobs are numbered from 1, and
 * the places' pids from 100.
 */
public final class TestNode {
  public static final String CONTROL = "/dev/nvidiactl";
  public static final FileMode OPEN = new FileMode(0666, 0, 0);

  private record Placed(JobId job, String user, Origin origin, TestPlace place) {}

  private final List<Gpu> gpus = new ArrayList<>();
  private final Map<String, DeviceNode> nodes = new LinkedHashMap<>();
  private final List<Inventory.Unavailable> unavailable = new ArrayList<>();
  private final List<SchedulerFacts> schedulers = new ArrayList<>();
  private final List<Job> jobs = new ArrayList<>();
  private final List<Placed> places = new ArrayList<>();
  private final List<Diagnosis> diagnoses = new ArrayList<>();
  private final List<Problem> problems = new ArrayList<>();
  private final Map<Integer, Classification> classes = new HashMap<>();
  private final List<JobId> passing = new ArrayList<>();

  /** Adds what a stock driver has: the control node, and a DRM node for each card. */
  private TestNode(Inventory plain) {
    plain.nodes().forEach(node -> nodes.put(node.path(), node));
    device(CONTROL, 195, 255, DeviceNode.Role.SHARED);
    for (Gpu gpu : plain.gpus()) {
      String drm = "/dev/dri/card" + gpu.index();
      device(drm, 226, gpu.index(), DeviceNode.Role.SIDE_DOOR);
      gpus.add(
          new Gpu(
              gpu.id(),
              gpu.pci(),
              gpu.index(),
              gpu.vendor(),
              gpu.model(),
              gpu.uuid(),
              gpu.minor(),
              gpu.mig(),
              null,
              gpu.nodes(),
              List.of(CONTROL),
              List.of(drm)));
    }
    Map<GpuId, String> indices = new LinkedHashMap<>();
    gpus.forEach(gpu -> indices.put(gpu.id(), String.valueOf(indices.size())));
    scheduler(
        new SchedulerFacts(
            "slurm",
            "Slurm",
            true,
            null,
            "24.05.1",
            indices,
            false,
            Map.of("ConstrainDevices", "yes"),
            null));
  }

  public static TestNode of(Inventory inventory) {
    return new TestNode(inventory);
  }

  /** Whole GPUs, labelled "0", "1" and so on. */
  public static TestNode gpus(int count) {
    return new TestNode(Nodes.inventory(0, IntStream.range(0, count).toArray()));
  }

  /** One card with two instances, "0/7/0" and "0/8/0". Their capabilities are 66, 67, 75 and 76. */
  public static TestNode mig() {
    return new TestNode(Nodes.inventory(2, 0));
  }

  public static String cap(int number) {
    return "/dev/nvidia-caps/nvidia-cap" + number;
  }

  /** The id of the job that was added in this place. */
  public static JobId id(int number) {
    return new JobId("slurm", String.valueOf(number));
  }

  /** A job with these GPUs, which are parted by spaces; null for an unknown allocation. */
  public TestNode job(String user, String given, TestPlace... its) {
    return job(jobs.size() + 1, user, given, its);
  }

  public TestNode job(int number, String user, String given, TestPlace... its) {
    Allocation allocation = null;
    if (given != null) {
      List<GpuId> ids = ids(Words.split(given, ' '));
      allocation =
          new Allocation(
              "scontrol", ids, ids.size(), List.of(), false, false, true, null, List.of());
    }
    Job job = Job.of(id(number), user).under("slurm").named("train").given(allocation);
    jobs.add(job);
    Stream.of(its).forEach(place -> places.add(new Placed(job.id(), user, null, place)));
    return this;
  }

  /** The last job is a pod's container. */
  public TestNode ofKubernetes() {
    schedulers.add(
        SchedulerNames.of("kubernetes", "Kubernetes", SchedulerNames.Role.POD_SCHEDULER)
            .facts(null));
    Job last = jobs.remove(jobs.size() - 1);
    jobs.add(
        Job.of(last.id(), last.user())
            .under("kubernetes")
            .named(last.name())
            .given(last.allocation()));
    return this;
  }

  /** Which GPUs the last job has is a deduction. */
  public TestNode inferred() {
    return change(
        it ->
            new Allocation(
                it.source(),
                it.gpus(),
                it.count(),
                it.shared(),
                true,
                it.exclusive(),
                true,
                null,
                List.of()));
  }

  /** The last job has shards of its GPUs. */
  public TestNode sharing() {
    return change(
        it ->
            new Allocation(
                it.source(),
                it.gpus(),
                it.count(),
                it.gpus(),
                it.inferred(),
                false,
                true,
                null,
                List.of()));
  }

  /** The last job holds the whole node. */
  public TestNode exclusive() {
    return change(
        it ->
            new Allocation(
                it.source(),
                it.gpus(),
                it.count(),
                it.shared(),
                it.inferred(),
                true,
                true,
                null,
                List.of()));
  }

  /** The scheduler says only how many GPUs the last job has. */
  public TestNode counted(int count) {
    return change(
        it ->
            new Allocation(
                it.source(), List.of(), count, List.of(), true, false, true, null, List.of()));
  }

  /** The last job would have had to ask for the control node. */
  public TestNode withoutSharedNodes() {
    return change(
        it ->
            new Allocation(
                it.source(),
                it.gpus(),
                it.count(),
                it.shared(),
                it.inferred(),
                false,
                false,
                null,
                List.of()));
  }

  private TestNode change(UnaryOperator<Allocation> how) {
    Job last = jobs.remove(jobs.size() - 1);
    jobs.add(last.given(how.apply(last.allocation())));
    return this;
  }

  /** A person's process outside every job. The origin is null where nothing schedules. */
  public TestNode outsider(String user, Origin origin, TestPlace place) {
    places.add(new Placed(null, user, origin, place));
    return this;
  }

  /** The class of the last place's process. The others have none, as in the first release. */
  public TestNode classed(Classification classification) {
    classes.put(100 + places.size() - 1, classification);
    return this;
  }

  /** A process outside jobs whose reach is no finding. */
  public TestNode site(String user, Basis basis, String subject, TestPlace place) {
    return outsider(user, null, place.asRoot()).classed(Classification.of(basis, subject));
  }

  /** A job that is starting or ending. */
  public TestNode passing(int number) {
    passing.add(id(number));
    return this;
  }

  /** What squeue calls the last job. */
  public TestNode shownAs(String name) {
    Job last = jobs.remove(jobs.size() - 1);
    jobs.add(
        Job.of(last.id(), last.user())
            .under("slurm")
            .named(last.name())
            .given(last.allocation())
            .alsoKnownAs(name, List.of()));
    return this;
  }

  /** The last job's allocation may be out of date. */
  public TestNode inDoubt() {
    return change(it -> it.inDoubt("it has changed", "Restart."));
  }

  public TestNode device(String path, int major, int minor, DeviceNode.Role role) {
    nodes.put(path, new DeviceNode(path, major, minor, role, OPEN, null, false, true));
    return this;
  }

  /** {@code resetTo} is null if the driver leaves modes alone. */
  public TestNode mode(String path, FileMode mode, FileMode resetTo) {
    DeviceNode old = nodes.get(path);
    nodes.put(
        path,
        new DeviceNode(path, old.major(), old.minor(), old.role(), mode, resetTo, false, true));
    return this;
  }

  public TestNode unavailable(String reason, boolean deliberate) {
    unavailable.add(new Inventory.Unavailable("0000:99:00.0", reason, deliberate));
    return this;
  }

  public TestNode scheduler(SchedulerFacts facts) {
    schedulers.add(facts);
    return this;
  }

  /** Its message is "Why CAUSE." and its fix "Fix CAUSE.". With no labels it covers every GPU. */
  public TestNode diagnosis(
      Function<Diagnosis.Builder, Diagnosis> kind, Cause cause, String... labels) {
    return diagnosis(
        kind.apply(
            Diagnosis.of("slurm", cause)
                .gpus(ids(List.of(labels)))
                .saying("Why " + cause + ".", "Fix " + cause + ".")));
  }

  public TestNode explanation(Symptom symptom, Cause cause) {
    return diagnosis(said -> said.explaining(symptom), cause);
  }

  public TestNode diagnosis(Diagnosis diagnosis) {
    diagnoses.add(diagnosis);
    return this;
  }

  public TestNode fault(Cause cause, String... labels) {
    return diagnosis(Diagnosis.Builder::fault, cause, labels);
  }

  /** A problem with the last job, or with the node if it has no job yet. */
  public TestNode problem(Cause cause) {
    problems.add(
        Problem.of(
            cause,
            jobs.isEmpty() ? null : id(jobs.size()),
            "Why " + cause + ".",
            "Fix " + cause + "."));
    return this;
  }

  public Gpu gpu(String label) {
    return gpus.stream().filter(gpu -> gpu.label().equals(label)).findFirst().orElseThrow();
  }

  private List<GpuId> ids(List<String> labels) {
    return labels.stream().map(label -> gpu(label).id()).toList();
  }

  public Evidence evidence() {
    Inventory inventory = new Inventory("550.54", gpus, List.copyOf(nodes.values()), unavailable);
    List<Observation> seen = new ArrayList<>();
    List<Holder> holders = new ArrayList<>();
    List<ProcessGroup> groups = new ArrayList<>();
    for (Placed each : places) {
      Observation one =
          each.place()
              .observation(inventory, each.job(), each.user(), each.origin(), 100 + seen.size());
      seen.add(one);
      Place place = one.place();
      Optional.ofNullable(classes.get(place.pids().get(0)))
          .ifPresent(
              its -> groups.add(new ProcessGroup(its, place.user(), place.where(), place.pids())));
      each.place().holder(one.place()).ifPresent(holders::add);
    }
    return new Evidence(
        ProbeMode.OPEN,
        CgroupLayout.V1,
        inventory,
        schedulers,
        jobs,
        passing,
        seen,
        TestPrograms.ALL,
        holders,
        diagnoses,
        problems,
        groups);
  }

  public Report report() {
    return report("gpu01", Settings.DEFAULT);
  }

  /** Under this text of a config file. */
  public Report report(String config) {
    try {
      return report("gpu01", ConfigFile.parse("c.yaml", config, "gpu01", List.of("slurm")));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Judged on 2027-01-12. */
  public Report report(String host, Settings settings, TestCase... cases) {
    Judge judge = new Judge(evidence(), Map.of());
    Waivers ranked = Waivers.apply(judge.findings(), settings, LocalDate.of(2027, 1, 12));
    return new Report(
            Report.SCHEMA,
            "0.1.0",
            new HostFacts(host, "6.8.0", "Debian 12", null),
            Instant.parse("2027-01-12T09:30:00Z"),
            900,
            ranked.status(),
            "The summary.",
            judge.results(ranked.findings()),
            ranked.findings(),
            ranked.notes(),
            List.of(cases),
            judge.evidence())
        .provenIf(
            judge.results(ranked.findings()).stream()
                .anyMatch(job -> job.verdict() == JobResult.Verdict.ISOLATED));
  }
}
