package gpuaudit.audit;

import gpuaudit.audit.attribute.Attribution;
import gpuaudit.audit.attribute.ProbePlan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.audit.attribute.Selection;
import gpuaudit.host.AnswerCache;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.InternalFault;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.Use;
import gpuaudit.model.snapshot.Probed;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.node.bpf.ProgramAnswers;
import gpuaudit.node.cgroup.MountReader;
import gpuaudit.node.gpu.MigQuery;
import gpuaudit.node.probe.PlaceProber;
import gpuaudit.node.use.LoginReader;
import gpuaudit.node.use.UseReader;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One pass over the node: snapshot, attribute, plan and probe.
 *
 * @param ran false if it failed before it could judge anything, which no waiver may hide
 * @param answered the device programs that were run beside the probes, by key
 * @param snapshot null if it did not get that far
 */
record Pass(
    Evidence evidence,
    Selection selection,
    List<Note> notes,
    boolean ran,
    Map<String, ProgramAnswers> answered,
    @Nullable Snapshot snapshot) {
  Pass(Evidence evidence, Selection selection, List<Note> notes, boolean ran) {
    this(evidence, selection, notes, ran, Map.of(), null);
  }

  /**
   * How much a pass does.
   *
   * @param doubted the jobs about which only a fresh answer will do
   * @param skipped the pids to take no notice of
   * @param withRules device programs are turned into rules
   */
  record Extent(
      Function<Attribution, ProbePlan> planner,
      Set<JobId> doubted,
      Set<Integer> skipped,
      boolean withRules) {}

  /** Whatever goes wrong is in the evidence, with what had been learned. */
  static Pass take(
      Host host,
      Scan.Request request,
      Extent extent,
      AnswerCache answers,
      MigQuery mig,
      Deadline deadline) {
    Inventory inventory = Inventory.EMPTY;
    try {
      NodeCollector collector = new NodeCollector(host, extent.skipped(), mig, deadline);
      inventory = request.settings().audited(collector.inventory());
      if (inventory.gpus().isEmpty()) {
        Evidence none = Evidence.incomplete(request.probe(), inventory, List.of());
        return new Pass(none, Selection.NODE, List.of(), true);
      }
      if (!host.auditor().root()) {
        return failed(
            request,
            inventory,
            Problem.onNode(
                Cause.NOT_ROOT,
                "The audit needs root, to enter jobs' cgroups and read their policies.",
                "Run it through sudo, or have cron run it and read the result with `check"
                    + " --from`."));
      }

      Snapshot snapshot =
          collector.snapshot(
              inventory,
              request.settings().exempt(),
              answers,
              extent.doubted(),
              request.scope().kind() == Scope.Kind.EVERYONE);
      Attribution attribution =
          Attribution.of(
              snapshot, request.scope(), path -> MountReader.locate(host, snapshot.mounts(), path));
      ProbePlan plan = extent.planner().apply(attribution);
      PlaceProber prober = new PlaceProber(host, snapshot, request.probe());
      try {
        Probed probed = prober.probe(plan.places(), plan.threads(), extent.withRules(), deadline);
        Map<Integer, Use> uses =
            UseReader.read(host, snapshot, attribution.openers(probed), answers, deadline);
        LoginReader logins = new LoginReader(host, snapshot.users(), deadline);
        return new Pass(
            attribution.evidence(request.probe(), plan, probed, uses, logins),
            attribution.selection(),
            attribution.notes(),
            true,
            prober.answered(),
            snapshot);
      } finally {
        collector.tidy(prober.entered());
      }
    } catch (IOException | UncheckedIOException e) {
      return failed(request, inventory, unfinished(e));
    }
  }

  static Problem unfinished(Exception e) {
    if (e instanceof InternalFault fault) {
      return fault.problem();
    }
    return Problem.onNode(
        Cause.SCAN_FAILED,
        "The audit could not finish: " + Errors.reason(e) + ".",
        "If it ran out of time, look for a hung driver or file system, or raise --timeout.");
  }

  private static Pass failed(Scan.Request request, Inventory inventory, Problem problem) {
    Evidence why = Evidence.incomplete(request.probe(), inventory, List.of(problem));
    return new Pass(why, Selection.NODE, List.of(), false);
  }

  /** If not, a job that it lacks may be there all the same, under another id. */
  boolean sawEverything() {
    return ran && evidence.coversJobs() && evidence.problems().isEmpty();
  }
}
