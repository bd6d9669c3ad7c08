package gpuaudit.audit;

import gpuaudit.host.Machine;
import gpuaudit.host.Self;
import gpuaudit.model.Evidence;
import gpuaudit.model.Finding;
import gpuaudit.model.HostFacts;
import gpuaudit.model.Inventory;
import gpuaudit.model.JobResult;
import gpuaudit.model.ProbeMode;
import gpuaudit.model.Problem;
import gpuaudit.model.Report;
import gpuaudit.model.Rule;
import gpuaudit.model.Status;
import gpuaudit.model.TestCase;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;

/** Stamps reports with the version and the time. */
public final class Reports {
  private Reports() {}

  public static Report of(
      HostFacts host,
      long millis,
      Status status,
      String summary,
      List<JobResult> jobs,
      List<Finding> findings,
      List<String> notes,
      List<TestCase> cases,
      Evidence evidence) {
    return new Report(
        Report.SCHEMA,
        Self.version(),
        host,
        now(),
        millis,
        status,
        summary,
        jobs,
        findings,
        notes,
        cases,
        evidence);
  }

  public static String now() {
    return Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
  }

  /** A valid report of an audit that could not run. */
  public static Report ofFailure(String cause, String message, String fix) {
    return unverified(Machine.brief(), Problem.onNode(cause, message, fix));
  }

  /** The same on behalf of another node, which gave no report of its own. */
  public static Report ofSilentNode(String name, Problem problem) {
    return unverified(new HostFacts(name, "unknown", null, null), problem);
  }

  private static Report unverified(HostFacts host, Problem problem) {
    Finding finding =
        Finding.of(Rule.UNVERIFIED, problem.cause()).saying(problem.message(), problem.fix());
    return of(
        host,
        0,
        Status.UNKNOWN,
        problem.message(),
        List.of(),
        List.of(finding),
        List.of(),
        List.of(),
        Evidence.incomplete(ProbeMode.NONE, Inventory.EMPTY, List.of()));
  }
}
