package gpuaudit.command.lint;

import gpuaudit.audit.Reports;
import gpuaudit.audit.SiteConfig;
import gpuaudit.audit.config.ConfigError;
import gpuaudit.command.fleet.merge.SavedFleets;
import gpuaudit.command.health.HealthConf;
import gpuaudit.command.saved.SavedReports;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Edit;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.finding.LintFinding;
import gpuaudit.model.finding.Status;
import gpuaudit.model.finding.Waiver;
import gpuaudit.model.report.Report;
import gpuaudit.scheduler.slurm.lint.ConfigReview;
import gpuaudit.scheduler.slurm.lint.ConfigTree;
import gpuaudit.scheduler.slurm.lint.SavedNode;
import gpuaudit.text.Errors;
import gpuaudit.text.HostRange;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Checks Slurm's configuration and our own, on any machine. */
public final class Lint {
  private static final Pattern HEALTH_KEY =
      Pattern.compile("(?im)^\\h*(export +)?DRAIN_(RULES|AFTER)\\h*=");
  private static final String LIMITS =
      "Files can't show what slurmd has loaded, nor what a job or a login can really open."
          + " `gpu-audit accept` and `scan` on a node do.";
  private static final String NO_HARDWARE =
      "Files alone can't show a GPU or MIG instance that they leave out. Give --inventory the"
          + " nodes' saved reports to check that.";

  private final Host host;
  private final List<LintFinding> findings = new ArrayList<>();
  private final Set<String> notes = new LinkedHashSet<>();
  private final Map<Path, ConfigTree> trees = new LinkedHashMap<>();
  private final Set<Path> ownConfigs = new LinkedHashSet<>();
  private final Set<Path> healthConfs = new LinkedHashSet<>();
  private final List<String> assumptions = new ArrayList<>();
  private int nodes;

  /**
   * Each of {@code paths} is a directory, a file of Slurm's or a config.yaml. {@code reports} may
   * be empty.
   */
  public Lint(Host host, List<Path> paths, List<Path> reports) throws IOException {
    this.host = host;
    paths.forEach(path -> find(path.normalize()));
    ownConfigs.forEach(this::checkOwn);
    healthConfs.forEach(this::checkHealth);
    if (!trees.isEmpty()) {
      checkSlurm(reports);
    }
  }

  private void find(Path path) {
    Optional<Stat> stat = host.stat(path);
    if (stat.filter(Stat::isDirectory).isPresent()) {
      List<Path> inside =
          Stream.of("slurm.conf", "config.yaml", "health.conf")
              .map(path::resolve)
              .filter(host::exists)
              .toList();
      if (inside.isEmpty()) {
        refuse(
            path.resolve("slurm.conf"),
            "there is no slurm.conf, config.yaml or health.conf in "
                + (path.toString().isEmpty() ? "this directory" : path));
      } else {
        find(inside.get(0));
        inside.stream().filter(file -> file.endsWith("health.conf")).forEach(this::find);
      }
    } else if (stat.isEmpty()) {
      refuse(path, path + ": No such file or directory");
    } else if (path.toString().matches("(?is).*\\.ya?ml")) {
      ownConfigs.add(path);
    } else if (isHealthConf(path)) {
      healthConfs.add(path);
    } else {
      // A hook passes the files that have changed, and each is judged as a part of its whole.
      ConfigTree whole =
          Stream.iterate(
                  path.getParent() == null ? Path.of("") : path.getParent(),
                  Objects::nonNull,
                  Lint::above)
              .map(dir -> dir.resolve("slurm.conf"))
              .filter(host::exists)
              .map(conf -> trees.containsKey(conf) ? trees.get(conf) : new ConfigTree(host, conf))
              .filter(tree -> tree.paths().contains(path))
              .findFirst()
              .orElse(null);
      if (whole == null && (path.endsWith("gres.conf") || path.endsWith("cgroup.conf"))) {
        refuse(path, "there is no slurm.conf beside " + path);
      } else {
        ConfigTree tree = whole == null ? new ConfigTree(host, path) : whole;
        trees.put(tree.conf(), tree);
      }
    }
  }

  /** The parent of a relative name is the working directory. */
  private static @Nullable Path above(Path dir) {
    return dir.getParent() != null || dir.isAbsolute() || dir.toString().isEmpty()
        ? dir.getParent()
        : Path.of("");
  }

  private void refuse(Path path, String why) {
    findings.add(
        LintFinding.unverified(
            Cause.BAD_CONFIG,
            path.toString(),
            "Nothing was checked: " + why + ".",
            "Name the directory that holds slurm.conf, that file, or a config.yaml."));
  }

  private void checkOwn(Path file) {
    try {
      LocalDate today = LocalDate.ofInstant(host.now(), host.zone());
      for (Waiver waiver : SiteConfig.read(host, file, "*").waivers()) {
        flaw(waiver, today).ifPresent(text -> notes.add(waiver.source() + ": " + text));
      }
      notes.add(
          "Only a node can show whether the config's users, groups and GPUs exist there, and"
              + " whether its copy is root's alone.");
    } catch (ConfigError e) {
      rejectOwn(file + ":" + Math.max(1, e.line()), e.problem());
    } catch (IOException e) {
      rejectOwn(file + ":1", Errors.reason(e));
    }
  }

  private void rejectOwn(String location, String why) {
    reject(
        location,
        "Every node would be UNKNOWN under this config: " + why + (why.endsWith("?") ? "" : "."));
  }

  /** By its name or, for a copy under another, by its keys. */
  private boolean isHealthConf(Path file) {
    return file.endsWith("health.conf")
        || HEALTH_KEY.matcher(host.ifReadable(file, Excerpt.WHOLE).orElse("")).find();
  }

  private void checkHealth(Path file) {
    HealthConf.read(host, file).faults().forEach(fault -> reject(file + ":1", fault + "."));
  }

  private void reject(String location, String message) {
    findings.add(
        LintFinding.unverified(
            Cause.BAD_CONFIG,
            location,
            message,
            "Correct the file before it is copied to the nodes."));
  }

  /** A scan accepts such a waiver too, and only remarks on it. */
  private static Optional<String> flaw(Waiver waiver, LocalDate today) {
    Cause cause = waiver.cause();
    List<String> known = waiver.rule().causes().stream().map(Cause::id).toList();
    if (cause != null && !known.contains(cause.id())) {
      return Optional.of(
          "%s has no cause \"%s\"; did you mean \"%s\"?"
              .formatted(waiver.rule(), cause, Words.nearest(cause.id(), known)));
    }
    return Optional.of("the waiver expired on " + waiver.expires() + ".")
        .filter(text -> waiver.expires().isBefore(today));
  }

  private void checkSlurm(List<Path> reports) throws IOException {
    List<SavedNode> saved = reports.isEmpty() ? null : savedNodes(reports);
    boolean used = false;
    for (ConfigTree tree : trees.values()) {
      ConfigReview review = new ConfigReview(tree, saved);
      findings.addAll(review.findings());
      notes.addAll(review.notes());
      review.assumption().ifPresent(assumptions::add);
      nodes += review.nodes();
      used |= review.usedAReport();
    }
    if (saved == null) {
      notes.add(NO_HARDWARE);
    } else if (!used) {
      findings.add(
          LintFinding.unverified(
              Cause.BAD_REPORT,
              reports.get(0).toString(),
              "No report shows the GPUs of a node of this configuration, so no hardware was"
                  + " checked.",
              "Save the nodes' own reports, with `gpu-audit fleet --keep DIR`."));
    }
    notes.add(LIMITS);
  }

  private List<SavedNode> savedNodes(List<Path> reports) throws IOException {
    List<SavedNode> saved = new ArrayList<>();
    Map<String, Inventory> byHardware = new HashMap<>();
    for (Path file : SavedReports.files(reports)) {
      String name = SavedReports.stem(file);
      try {
        SavedFleets.<Optional<SavedNode>>readEither(
                file,
                report -> SavedNode.of(name, report),
                fleet -> {
                  notes.add(file + " is a fleet report, which has no node's device files.");
                  return Optional.empty();
                })
            .ifPresent(node -> saved.add(node.sharing(byHardware)));
      } catch (IOException | IllegalArgumentException e) {
        findings.add(
            LintFinding.unverified(
                Cause.BAD_REPORT,
                file.toString(),
                "A report could not be read: " + Errors.reason(e) + ".",
                SavedReports.FIX));
      }
    }
    return saved;
  }

  public LintReport report() {
    List<LintFinding> worstFirst =
        findings.stream().sorted(Comparator.comparing(LintFinding::severity)).toList();
    Status status = Status.worst(findings, item -> item.severity().status());
    return new LintReport(
        Report.SCHEMA,
        Reports.version(),
        Reports.time(host),
        status,
        summary(status),
        nodes,
        worstFirst,
        List.copyOf(notes));
  }

  private String summary(Status status) {
    List<Path> own = Lists.concat(ownConfigs, healthConfs);
    if (status == Status.OK) {
      return Words.sentences(
          trees.isEmpty()
              ? ""
              : nodes == 0
                  ? "Slurm's files name no node with GPUs, and show no fault."
                  : "Slurm's files show no fault on " + Words.count(nodes, "node") + " with GPUs.",
          own.isEmpty() ? "" : Words.list(own) + (own.size() == 1 ? " is valid." : " are valid."));
    }
    long faulty =
        findings.stream()
            .filter(item -> item.count() > 0)
            .flatMap(item -> HostRange.expand(item.hosts()).stream())
            .distinct()
            .count();
    return Words.count(findings.size(), "finding")
        + (faulty == 0 ? "" : " on " + Words.count(faulty, "node"))
        + ": "
        + Words.list(findings.stream().map(LintFinding::cause).distinct().toList())
        + ".";
  }

  /**
   * The diff of every edit. {@code complaints} hears of what it leaves to do, and of what it
   * assumes.
   */
  public byte[] patch(Consumer<String> complaints) throws IOException {
    if (trees.size() > 1) {
      throw new IOException(
          "--patch takes one Slurm configuration, since the diff is for its directory");
    }
    Set<String> files =
        trees.values().stream()
            .flatMap(tree -> tree.paths().stream())
            .map(Path::toString)
            .collect(Collectors.toSet());
    List<Edit> edits = new ArrayList<>();
    for (LintFinding item : findings) {
      if (item.edits().isEmpty()
          || !item.edits().stream().allMatch(edit -> files.contains(edit.file()))) {
        complaints.accept(
            "not in the patch: " + item.location() + ": " + item.message() + " " + item.fix());
      } else {
        edits.addAll(item.edits());
      }
    }
    assumptions.forEach(complaints);
    return edits.isEmpty()
        ? new byte[0]
        : Patch.of(trees.keySet().iterator().next(), edits, complaints);
  }
}
