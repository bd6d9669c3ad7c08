package gpuaudit.audit;

import gpuaudit.audit.rules.ForeignHolder;
import gpuaudit.audit.rules.Judge;
import gpuaudit.audit.rules.Waivers;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.ProcessClass;
import gpuaudit.model.evidence.ProcessGroup;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.settings.Settings;
import gpuaudit.text.Lists;
import java.time.LocalDate;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A pass, and what the rules find in it.
 *
 * @param findings before the admin's severities and waivers
 */
record Judgement(
    Pass pass, Judge judge, List<Finding> findings, Settings settings, LocalDate today) {
  /** No waiver applies to a pass that could not run. */
  static Judgement of(Pass pass, Settings settings, LocalDate today) {
    return of(pass, pass.evidence(), pass.ran() ? settings : Settings.DEFAULT, today);
  }

  private static Judgement of(Pass pass, Evidence evidence, Settings settings, LocalDate today) {
    Judge judge = new Judge(evidence, pass.answered());
    Stream<Finding> onInventory =
        pass.ran() ? judge.inventoryFindings(settings).stream() : Stream.of();
    return new Judgement(
        pass,
        judge,
        Stream.concat(judge.findings().stream(), onInventory)
            .filter(pass.selection()::includes)
            .toList(),
        settings,
        today);
  }

  /** Judged anew: a fault that only these jobs showed is now one that no job shows. */
  Judgement without(Set<JobId> jobs) {
    return jobs.isEmpty() ? this : of(pass, judge.evidence().without(jobs), settings, today);
  }

  /**
   * An earlier job has shown what the daemon has loaded, so the times of its files no longer
   * matter.
   */
  Judgement withSettingsShown() {
    Evidence evidence = judge.evidence();
    List<Diagnosis> kept =
        evidence.diagnoses().stream()
            .filter(diagnosis -> !(diagnosis instanceof Diagnosis.NotLoaded))
            .toList();
    return kept.size() == evidence.diagnoses().size()
        ? this
        : of(pass, evidence.diagnosed(kept), settings, today);
  }

  Judgement with(List<Finding> others) {
    return new Judgement(pass, judge, others, settings, today);
  }

  /**
   * With the findings on processes that had a GPU open since the last audit, and no longer have.
   */
  Judgement withPast(List<Holder> holders) {
    List<Holder> gone =
        holders.stream()
            .filter(holder -> findings.stream().noneMatch(finding -> isAbout(finding, holder)))
            .toList();
    return with(Lists.concat(findings, ForeignHolder.ofPast(judge.reach(), gone)));
  }

  private static boolean isAbout(Finding finding, Holder holder) {
    return finding.rule() == Rule.FOREIGN_HOLDER
        && Objects.equals(finding.job(), holder.job())
        && holder.user().equals(finding.user())
        && finding.nodes().containsAll(holder.nodes());
  }

  /** The running jobs that count as passing because each of their processes ended unprobed. */
  Set<JobId> missed() {
    Evidence evidence = pass.evidence();
    return evidence.processes().stream()
        .map(ProcessGroup::classification)
        .filter(its -> its.kind() == ProcessClass.JOB && its.basis() != Basis.PASSING_JOB)
        .flatMap(its -> Stream.ofNullable(its.job()))
        .filter(job -> evidence.passing().contains(job) && pass.selection().includesJob(job))
        .collect(Collectors.toCollection(LinkedHashSet::new));
  }

  /** Every pid but those that may have been a job's first process on its way in. */
  Set<Integer> running() {
    Evidence evidence = pass.evidence();
    return Stream.concat(
            evidence.observations().stream().map(seen -> seen.place().pids()),
            evidence.processes().stream()
                .filter(group -> group.classification().kind() != ProcessClass.HELPER)
                .filter(group -> group.classification().basis() != Basis.PASSING_JOB)
                .map(ProcessGroup::pids))
        .flatMap(List::stream)
        .collect(Collectors.toSet());
  }

  Waivers ranked() {
    return Waivers.apply(findings, settings, today);
  }

  /** Whether a finding changes the status, after the admin's severities and waivers. */
  boolean counts(Finding finding) {
    return with(List.of(finding)).ranked().status() != Status.OK;
  }

  /**
   * The GPUs that are accused of being left out of a policy, as a MIG card without instances would
   * be.
   */
  List<Gpu> cardsLeftOut() {
    Set<GpuId> accused =
        findings.stream()
            .filter(finding -> finding.cause().leavesGpusOut())
            .flatMap(finding -> finding.gpus().stream())
            .collect(Collectors.toSet());
    return accused.isEmpty() ? List.of() : pass.evidence().inventory().withIds(accused);
  }
}
