package gpuaudit.command.history.store;

import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Turns what an audit saw into the facts of the history. */
final class Facts {
  private Facts() {}

  /** An audit that ended before it came to the jobs has only its findings. */
  static Set<String> linesOf(Report report, Settings settings) {
    Evidence evidence = report.evidence();
    List<Fact> facts = new ArrayList<>();
    for (Gpu gpu : evidence.inventory().gpus()) {
      facts.add(
          new Fact(
              Fact.Kind.GPU,
              "",
              "",
              List.of(gpu.id().toString()),
              "",
              gpu.index(),
              text(gpu.uuid()),
              gpu.mig() == null ? "" : text(gpu.mig().uuid()),
              gpu.allNodes()));
    }
    Map<JobId, Job> jobs = new HashMap<>();
    evidence.jobs().forEach(job -> jobs.put(job.id(), job));
    Map<JobId, List<GpuId>> given = new HashMap<>();
    for (JobResult result : report.jobs()) {
      Job job = jobs.get(result.id());
      given.put(result.id(), result.given());
      facts.add(
          new Fact(
              Fact.Kind.JOB,
              result.id().toString(),
              result.user(),
              texts(result.given()),
              result.verdict().toString(),
              0,
              result.name(),
              job == null ? "" : text(job.shownAs()),
              job == null ? List.of() : job.aliases()));
    }
    for (JobId job : evidence.passing()) {
      facts.add(
          new Fact(
              Fact.Kind.JOB, job.toString(), "", List.of(), Fact.SKIPPED, 0, "", "", List.of()));
    }
    for (Holder holder : evidence.holders()) {
      addHolder(holder, given.getOrDefault(holder.job(), List.of()), report, facts);
    }
    Set<String> causes = new HashSet<>();
    for (Finding finding : report.findings()) {
      if (finding.severity() != Severity.INFO) {
        String name = finding.rule() + "/" + finding.cause();
        if (causes.add(name)) {
          String fix = finding.fix().toString();
          facts.add(new Fact(Fact.Kind.FIX, "", "", List.of(), "", 0, name, fix, List.of()));
        }

        facts.add(
            new Fact(
                Fact.Kind.FINDING,
                text(finding.job()),
                text(finding.user()),
                texts(finding.gpus()),
                finding.waiver() == null ? finding.severity().toString() : "waived",
                0,
                name,
                finding.message(),
                texts(finding.exposes())));
      }
    }
    addSettings(settings, facts);
    Set<String> lines = new LinkedHashSet<>();
    facts.forEach(fact -> lines.add(fact.line()));
    return lines;
  }

  /** A process may have its own GPU open and another's too, and then is two facts. */
  private static void addHolder(Holder holder, List<GpuId> given, Report report, List<Fact> facts) {
    Set<GpuId> foreign = new HashSet<>();
    for (Finding finding : report.findings()) {
      if (finding.rule().accusesHolder() && finding.pids().contains(holder.pid())) {
        foreign.addAll(finding.gpus());
      }
    }
    Map<List<String>, List<String>> held = new LinkedHashMap<>();
    for (Gpu gpu : report.evidence().inventory().gpus()) {
      boolean open = holder.nodes().contains(gpu.ownNode()) || gpu.hasCardAmong(holder.nodes());
      if (open
          || (foreign.contains(gpu.id()) && !Collections.disjoint(holder.nodes(), gpu.nodes()))) {
        String standing =
            foreign.contains(gpu.id()) ? "foreign" : given.contains(gpu.id()) ? "own" : "other";
        // Of those who are no finding the driver tells only now and then, which would chop them up.
        boolean computes = foreign.contains(gpu.id()) && holder.computesOn().contains(gpu.id());
        held.computeIfAbsent(
                List.of(standing, computes ? Fact.COMPUTES : ""), first -> new ArrayList<>())
            .add(gpu.id().toString());
      }
    }
    held.forEach(
        (how, gpus) ->
            facts.add(
                new Fact(
                    Fact.Kind.HOLDER,
                    text(holder.job()),
                    holder.user(),
                    gpus,
                    how.get(0),
                    holder.pid(),
                    holder.name(),
                    how.get(1),
                    List.of())));
  }

  private static String text(@Nullable Object value) {
    return Objects.toString(value, "");
  }

  private static List<String> texts(List<?> values) {
    return values.stream().map(Object::toString).toList();
  }

  /** What the config excuses, so that a reader can tell what an OK left out. */
  private static void addSettings(Settings settings, List<Fact> facts) {
    BiConsumer<String, String> add =
        (kind, text) ->
            facts.add(new Fact(Fact.Kind.SETTING, "", "", List.of(), kind, 0, text, "", List.of()));
    settings
        .exempt()
        .byKey()
        .forEach((key, names) -> names.forEach(name -> add.accept("exemption", key + ": " + name)));
    settings.waivers().forEach(waiver -> add.accept("waiver", waiver.inWords()));
    settings
        .severities()
        .forEach((rule, severity) -> add.accept("severity", rule + ": " + severity));
    settings.ignored().forEach(pci -> add.accept("ignored", pci));
  }
}
