package gpuaudit.audit;

import gpuaudit.audit.rules.Unverified;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.HostFacts;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.ReportScope;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Objects;

/** The version and the time that reports carry, and the reports of audits that could not run. */
public final class Reports {
  private Reports() {}

  public static String version() {
    return Objects.requireNonNullElse(
        Reports.class.getPackage().getImplementationVersion(), "unreleased");
  }

  public static Instant time(Host host) {
    return host.now().truncatedTo(ChronoUnit.SECONDS);
  }

  /** A valid report of an audit that could not run. */
  public static Report ofFailure(Host host, Problem problem) {
    return unverified(host.auditor().hostFacts(), time(host), problem);
  }

  /** The same on behalf of another node, which gave no report of its own. */
  public static Report ofSilentNode(String name, Instant time, Problem problem) {
    return unverified(new HostFacts(name, "unknown", null, null), time, problem);
  }

  private static Report unverified(HostFacts host, Instant time, Problem problem) {
    return new Report(
            Report.SCHEMA,
            version(),
            host,
            time,
            0,
            Status.UNKNOWN,
            problem.message(),
            List.of(),
            List.of(Unverified.of(problem)),
            List.of(),
            List.of(),
            Evidence.incomplete(ProbeMode.NONE, Inventory.EMPTY, List.of()))
        .within(ReportScope.NODE);
  }
}
