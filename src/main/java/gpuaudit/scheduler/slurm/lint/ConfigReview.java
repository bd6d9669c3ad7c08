package gpuaudit.scheduler.slurm.lint;

import gpuaudit.model.evidence.DeviceFamily;
import gpuaudit.model.evidence.Edit;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.finding.LintFinding;
import gpuaudit.model.finding.Rule;
import gpuaudit.scheduler.slurm.advice.ConfFault;
import gpuaudit.scheduler.slurm.advice.GresCoverage;
import gpuaudit.scheduler.slurm.advice.Shortage;
import gpuaudit.scheduler.slurm.conf.ClusterLines;
import gpuaudit.scheduler.slurm.conf.ConfError;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.GresMap;
import gpuaudit.scheduler.slurm.conf.Install;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.scheduler.slurm.conf.Slurmd;
import gpuaudit.text.HostRange;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Judges every node of a Slurm configuration, by the checks that a scan makes of one. Pure. */
public final class ConfigReview {
  /** Any other name may be a link to a GPU, which only the node could follow. */
  private static final Pattern PLAIN_FILE =
      Pattern.compile(
          "/dev/(nvidia|nvidia-caps/nvidia-cap|dri/renderD|dri/card|accel/accel)\\d+|"
              + DeviceFamily.chipNodes());

  /** Something to say about some nodes. */
  private enum Remark {
    EXCLUSIVE("Not judged, because each of their partitions gives a job the whole node: %s."),
    DETECTED(
        "AutoDetect finds the GPUs of %s, so only --inventory can show whether Gres= counts them"
            + " all."),
    UNREPORTED("There is no report of the GPUs of %s, so only their files were judged."),
    ASSUMED(
        "There is no report of the GPUs of %s. The edits take them to be like the other nodes of"
            + " their line."),
    UNKNOWN_FILES(
        "gres.conf names devices of %s by paths that their reports lack, so only their files were"
            + " judged."),
    IN_POD(
        "slurmd runs in a pod on %s, and not all the GPUs that it sees are its own, so only their"
            + " files were judged."),
    STRANGER("These have a report, but are no nodes of this configuration: %s.");

    private final String text;

    Remark(String text) {
      this.text = text;
    }

    String about(List<String> nodes) {
      return text.replace("%s", HostRange.fold(nodes));
    }
  }

  private final NodeConfig files;
  private final ClusterLines cluster;
  private final ExclusiveNodes exclusive;
  private final ReviewFindings findings;
  private final FileCheck inFiles;
  private final boolean withReports;
  private final Map<String, SavedNode> saved = new HashMap<>();
  private final List<ClusterLines.Siblings> dynamic = new ArrayList<>();
  private final Map<Remark, List<String>> remarks = new EnumMap<>(Remark.class);

  /** The nodes with GPUs on which jobs can run side by side. */
  private final List<String> shared = new ArrayList<>();

  private int withGpus;
  private boolean onlyDynamic;

  /** {@code reports} is null if none were asked for. */
  public ConfigReview(ConfigTree tree, @Nullable List<SavedNode> reports) {
    files = tree.files();
    cluster = new ClusterLines(files);
    exclusive = new ExclusiveNodes(files);
    findings = new ReviewFindings(files);
    inFiles = new FileCheck(findings);
    withReports = reports != null;
    files.faults().forEach(findings::notUnderstood);
    Misspellings.in(files).forEach(findings::notUnderstood);
    if (cluster.nodes().size() == HostRange.LIMIT) {
      findings.notUnderstood(
          ConfError.in(
              files.slurm().path(),
              files.slurm().path() + ": it has more nodes than can be checked"));
    }
    if (reports != null) {
      match(reports);
    }
    if (files.slurm().isUnderstood()) {
      cluster.groups().forEach(this::judge);
      dynamic.forEach(this::judge);
      judgeGlobals();
    }
  }

  public List<LintFinding> findings() {
    return findings.items();
  }

  /** How many of the named nodes have GPUs. */
  public int nodes() {
    return withGpus;
  }

  /** Whether any report is of a node of this configuration. */
  public boolean usedAReport() {
    return !saved.isEmpty();
  }

  public List<String> notes() {
    List<String> notes = new ArrayList<>();
    remarks.forEach((remark, nodes) -> notes.add(remark.about(nodes)));
    if (onlyDynamic) {
      notes.add(
          "Dynamic nodes bring their own Gres=, so only the settings for all nodes were judged.");
    }
    return notes;
  }

  /** The note that whoever applies the edits must see. */
  public Optional<String> assumption() {
    return Optional.ofNullable(remarks.get(Remark.ASSUMED)).map(Remark.ASSUMED::about);
  }

  private void remark(Remark remark, List<String> nodes) {
    if (!nodes.isEmpty()) {
      remarks.computeIfAbsent(remark, first -> new ArrayList<>()).addAll(nodes);
    }
  }

  private boolean takesDynamicNodes() {
    return files.slurm().global("maxnodecount").isPresent() || cluster.nodes().isEmpty();
  }

  /** Of two reports of one node, the newer counts. */
  private void match(List<SavedNode> reports) {
    Map<String, String> byHost = cluster.nodesByHost();
    boolean takesDynamic = takesDynamicNodes();
    for (SavedNode report : reports) {
      String host = report.names().get(report.names().size() - 1);
      boolean isDynamic = takesDynamic && report.gres() != null && host.matches("[\\w-]{1,64}");
      String node =
          report.names().stream()
              .flatMap(name -> Stream.ofNullable(byHost.get(name.toLowerCase(Locale.ROOT))))
              .findFirst()
              .orElse(isDynamic ? host : null);
      if (node == null) {
        remark(Remark.STRANGER, List.of(host));
      } else {
        saved.merge(node, report, (one, other) -> one.time().isBefore(other.time()) ? other : one);
      }
    }
    for (String node : HostRange.sorted(saved.keySet())) {
      if (!cluster.nodes().contains(node)) {
        String gres = String.valueOf(Objects.requireNonNull(saved.get(node)).gres());
        List<ConfSetting> line =
            List.of(
                new ConfSetting("nodename", node, Install.CONF_OPTION, 0),
                new ConfSetting("gres", gres, Install.CONF_OPTION, 0));
        NodeConfig config = new NodeConfig(node, line, files.slurm(), files.cgroup(), files.gres());
        dynamic.add(new ClusterLines.Siblings(List.of(node), line, config.gresLines()));
      }
    }
  }

  private void judgeGlobals() {
    ConfSetting place = ConfSetting.endOf(files.slurm().path());
    onlyDynamic =
        withGpus == 0
            && takesDynamicNodes()
            && (files.knowsGpus() || !files.gres().lines().isEmpty());
    if (withGpus == 0
        && !takesDynamicNodes()
        && saved.isEmpty()
        && !files.autoDetect().equals("off")) {
      findings.add(Rule.MISCONFIGURED, GresCoverage.uncounted(), place, List.of());
    }
    if (!shared.isEmpty() || (onlyDynamic && !files.isAlwaysExclusive())) {
      ConfFault.ofGlobals(files)
          .forEach(fault -> findings.add(Rule.MISCONFIGURED, fault, place, shared));
    }
  }

  private void judge(ClusterLines.Siblings siblings) {
    NodeConfig config = cluster.gresOf(siblings);
    boolean declared = inFiles.declaresGpus(config);
    Map<List<@Nullable String>, List<String>> byHardware = new LinkedHashMap<>();
    List<String> unseen = new ArrayList<>();
    for (String node : siblings.names()) {
      SavedNode report = saved.get(node);
      if (report == null) {
        unseen.add(node);
      } else {
        byHardware
            .computeIfAbsent(
                Arrays.asList(report.hardware(), report.release(), String.valueOf(report.inPod())),
                first -> new ArrayList<>())
            .add(node);
      }
    }
    List<NodeReview> verdicts = new ArrayList<>();
    byHardware.values().forEach(nodes -> verdicts.add(onHardware(config, declared, nodes)));
    // A range is split only where its nodes are known to differ.
    boolean agree =
        !verdicts.isEmpty()
            && verdicts.stream()
                .allMatch(
                    verdict ->
                        verdict.typical() && verdict.change().equals(verdicts.get(0).change()));
    boolean assumed = agree && !unseen.isEmpty() && !verdicts.get(0).change().isEmpty();
    for (NodeReview verdict : verdicts) {
      ConfFault fault = verdict.fault();
      String all = assumed ? HostRange.foldForSlurm(siblings.names()) : "";
      report(
          config,
          verdict.nodes(),
          fault == null || !assumed
              ? fault
              : fault.with(
                  fault.edits().stream()
                      .map(edit -> edit.hosts().isEmpty() ? edit : edit.forHosts(all))
                      .toList()));
    }
    if (declared && !unseen.isEmpty()) {
      List<String> open = report(config, unseen, assumed ? null : inFiles.fault(config));
      if (withReports) {
        remark(assumed ? Remark.ASSUMED : Remark.UNREPORTED, unseen);
      } else if (!config.autoDetect().equals("off")) {
        remark(Remark.DETECTED, open);
      }
    }
  }

  /**
   * The result for siblings with the same hardware.
   *
   * @param nodes empty if they have no GPU
   * @param typical the other siblings can be taken to be like them
   */
  private record NodeReview(List<String> nodes, @Nullable ConfFault fault, boolean typical) {
    List<Edit> change() {
      return fault == null
          ? List.of()
          : fault.edits().stream().map(edit -> edit.forHosts("")).toList();
    }
  }

  private NodeReview onHardware(NodeConfig config, boolean declared, List<String> nodes) {
    SavedNode report = Objects.requireNonNull(saved.get(nodes.get(0)));
    Inventory inventory = report.inventory();
    GresMap map =
        GresMap.of(
            config,
            inventory,
            UnaryOperator.identity(),
            new Slurmd(report.release(), config.line().get(0).line() == 0, () -> true));
    if (map.fault() != null) {
      return new NodeReview(
          declared || !inventory.gpus().isEmpty() ? nodes : List.of(), null, false);
    }
    boolean unknownFiles =
        map.offered().stream()
            .anyMatch(
                slot ->
                    slot.gpus().isEmpty()
                        && !slot.files().stream().allMatch(PLAIN_FILE.asMatchPredicate()));
    if (report.inPod() || unknownFiles) {
      remark(report.inPod() ? Remark.IN_POD : Remark.UNKNOWN_FILES, nodes);
      return new NodeReview(nodes, inFiles.fault(config), false);
    }
    GresCoverage coverage = new GresCoverage(config, map);
    Shortage.inFiles(config, map, inventory)
        .ifPresent(fault -> findings.add(Rule.GPU_COUNT, fault, placeOf(config), nodes));
    return new NodeReview(
        inventory.gpus().isEmpty() ? List.of() : nodes,
        coverage.open(inventory).isEmpty() ? null : coverage.shortfall(inventory, cluster, nodes),
        coverage.speaksForSiblings());
  }

  /** Counts these nodes with GPUs, and returns those that jobs can share. */
  private List<String> report(NodeConfig config, List<String> nodes, @Nullable ConfFault fault) {
    List<String> open = new ArrayList<>();
    for (String node : nodes) {
      if (exclusive.has(node, config.line())) {
        remark(Remark.EXCLUSIVE, List.of(node));
      } else {
        open.add(node);
      }
    }
    withGpus += nodes.size();
    shared.addAll(open);
    if (fault != null && !open.isEmpty()) {
      findings.add(Rule.MISCONFIGURED, fault, placeOf(config), open);
    }
    return open;
  }

  private static ConfSetting placeOf(NodeConfig config) {
    return config.gresSetting().orElse(config.line().get(0));
  }
}
