package gpuaudit.audit.rules;

import gpuaudit.audit.reach.JobReach;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.settings.Settings;
import gpuaudit.node.bpf.ProgramAnswers;
import gpuaudit.text.Lists;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Applies every rule to one look's evidence. */
public final class Judge {
  private static final List<Function<NodeReach, List<Finding>>> RULES =
      List.of(
          GpuLeak::findings,
          MigAdminLeak::findings,
          SharedGpu::findings,
          ForeignHolder::findings,
          PassingHolder::findings,
          ServiceOnGpu::findings,
          OutsideJob::findings,
          LockedOut::findings,
          PermissionsReset::findings,
          PolicyMismatch::findings,
          Misconfigured::findings,
          Unverified::findings,
          Unattributed::findings,
          SideDoor::findings);

  private final NodeReach facts;

  /** {@code answered} are the device programs that have been run already, by key. */
  public Judge(Evidence evidence, Map<String, ProgramAnswers> answered) {
    facts = new NodeReach(evidence, answered);
  }

  public NodeReach reach() {
    return facts;
  }

  public Evidence evidence() {
    return facts.evidence();
  }

  public List<Finding> findings() {
    return RULES.stream().flatMap(rule -> rule.apply(facts).stream()).toList();
  }

  /** The findings on what the config expects, which make sense only once the node has been read. */
  public List<Finding> inventoryFindings(Settings settings) {
    return Lists.concat(
        GpuCount.findings(facts.evidence(), settings),
        Unverified.ofMissingScheduler(facts.evidence(), settings).stream().toList());
  }

  /** A row for each job that was probed, given the findings that stood. */
  public List<JobResult> results(List<Finding> findings) {
    return facts.jobs().stream().map(job -> result(job, findings)).toList();
  }

  private static JobResult result(JobReach reach, List<Finding> all) {
    Job job = reach.job();
    List<Finding> findings =
        all.stream().filter(finding -> job.id().equals(finding.job())).toList();
    JobResult.Verdict verdict =
        job.allocation() == null ? JobResult.Verdict.UNVERIFIED : JobResult.Verdict.ISOLATED;
    Function<Rule, List<GpuId>> gpusIn =
        rule ->
            findings.stream()
                .filter(finding -> finding.rule() == rule)
                .flatMap(finding -> finding.gpus().stream())
                .distinct()
                .toList();
    return new JobResult(
        job.id(),
        verdict.with(findings),
        job.user(),
        job.name(),
        Gpu.ids(reach.given()),
        Gpu.ids(reach.reached()),
        gpusIn.apply(Rule.GPU_LEAK),
        gpusIn.apply(Rule.FOREIGN_HOLDER),
        gpusIn.apply(Rule.LOCKED_OUT),
        Gpu.ids(reach.unknown()));
  }
}
