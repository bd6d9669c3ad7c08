package gpuaudit.scheduler.slurm.lint;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Edit;
import gpuaudit.model.finding.LintFinding;
import gpuaudit.model.finding.Rule;
import gpuaudit.scheduler.slurm.advice.ConfFault;
import gpuaudit.scheduler.slurm.conf.ClusterLines;
import gpuaudit.scheduler.slurm.conf.ConfError;
import gpuaudit.scheduler.slurm.conf.ConfFile;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.Install;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.text.HostRange;
import gpuaudit.text.Lists;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Gathers the faults of a cluster's nodes into one finding for each cause and wording. Pure. */
final class ReviewFindings {

  private record Sighting(Rule rule, ConfFault fault, ConfSetting place, List<String> nodes) {
    List<Object> wording() {
      return List.of(fault.cause(), fault.message(), fault.preface(), fault.remark());
    }
  }

  private final NodeConfig files;
  private final List<Sighting> sightings = new ArrayList<>();
  private final Set<ConfError> notUnderstood = new LinkedHashSet<>();

  ReviewFindings(NodeConfig files) {
    this.files = files;
  }

  /** {@code place} is where the finding points if it has no edit. */
  void add(Rule rule, ConfFault fault, ConfSetting place, List<String> nodes) {
    sightings.add(new Sighting(rule, fault, place, nodes));
  }

  void notUnderstood(ConfError fault) {
    notUnderstood.add(fault);
  }

  List<LintFinding> items() {
    Map<Edit, Edit> settled =
        settled(sightings.stream().flatMap(each -> each.fault().edits().stream()).toList());
    Map<List<Object>, List<Sighting>> alike = Lists.grouped(sightings, Sighting::wording);
    boolean configless =
        files
            .slurm()
            .value("slurmctldparameters")
            .toLowerCase(Locale.ROOT)
            .contains("enable_configless");
    return Stream.concat(
            alike.values().stream().map(same -> item(same, settled, configless)),
            notUnderstood.stream().map(this::item))
        .toList();
  }

  private LintFinding item(List<Sighting> same, Map<Edit, Edit> settled, boolean configless) {
    Sighting first = same.get(0);
    List<Edit> edits =
        same.stream()
            .flatMap(each -> each.fault().edits().stream())
            .map(edit -> settled.getOrDefault(edit.forHosts(""), edit))
            .distinct()
            .toList();
    List<String> nodes = same.stream().flatMap(each -> each.nodes().stream()).toList();
    String location =
        edits.stream()
            .filter(edit -> !edit.file().equals(Install.CONF_OPTION))
            .reduce(
                (one, next) ->
                    next.text().startsWith("Gres=") && !one.text().startsWith("Gres=") ? next : one)
            .map(edit -> edit.file() + ":" + Math.max(1, edit.line()))
            .orElse(
                first.place().line() == 0
                    ? files.slurm().path() + ":1"
                    : first.place().file() + ":" + first.place().line());
    return new LintFinding(
        first.rule(),
        first.rule().severity(),
        first.fault().cause(),
        location,
        nodes.isEmpty() ? LintFinding.ALL : HostRange.fold(nodes),
        nodes.size(),
        first.fault().message(),
        first.fault().with(edits).fix(configless).toString(),
        edits);
  }

  private LintFinding item(ConfError fault) {
    String location =
        fault.file().equals(Install.CONF_OPTION)
            ? files.slurm().path() + ":1"
            : fault.file() + ":" + Math.max(1, fault.line());
    return LintFinding.unverified(
        Cause.CONFIG_NOT_UNDERSTOOD,
        location,
        "Slurm's configuration could not be read whole: " + fault + ".",
        fault.missingInclude()
            ? "Correct that line, or put the file below the directory that is checked."
            : "Correct the file. If it is a template, check what is made from it.");
  }

  /** For each edit, without its hosts, the one edit that does it for all who need it. */
  private Map<Edit, Edit> settled(List<Edit> edits) {
    Map<Edit, Edit> settled = new HashMap<>();
    Map<String, Edit> counts = new HashMap<>();
    for (Edit edit : Edit.merged(edits)) {
      settled.put(edit.forHosts(""), edit);
      if (edit.text().startsWith("Gres=") && !edit.splits()) {
        counts.put(edit.file() + ":" + edit.line(), edit);
      }
    }
    if (!counts.isEmpty()) {
      heirs().forEach((inherited, heads) -> moveToDefault(inherited, heads, counts, settled));
    }
    return settled;
  }

  /** Each Gres= on a DEFAULT line, with the NodeName= of the lines that take it from there. */
  private Map<ConfSetting, List<ConfSetting>> heirs() {
    Map<ConfSetting, List<ConfSetting>> heirs = new HashMap<>();
    for (List<ConfSetting> line : files.slurm().about("nodename")) {
      ConfFile.last(line, "gres")
          .filter(gres -> !ClusterLines.isOwn(gres, line))
          .ifPresent(
              gres -> heirs.computeIfAbsent(gres, first -> new ArrayList<>()).add(line.get(0)));
    }
    return heirs;
  }

  /** Where every heir needs the same count, the DEFAULT line gets it. */
  private static void moveToDefault(
      ConfSetting inherited,
      List<ConfSetting> heads,
      Map<String, Edit> counts,
      Map<Edit, Edit> settled) {
    List<Edit> own =
        heads.stream()
            .flatMap(head -> Stream.ofNullable(counts.get(head.file() + ":" + head.line())))
            .toList();
    if (own.size() == heads.size() && own.stream().map(Edit::text).distinct().count() == 1) {
      String nodes =
          HostRange.fold(
              heads.stream().flatMap(head -> NodeConfig.expand(head.value()).stream()).toList());
      Edit moved = inherited.edit(Edit.Action.SET, own.get(0).text(), nodes, nodes);
      own.forEach(edit -> settled.put(edit.forHosts(""), moved));
    }
  }
}
