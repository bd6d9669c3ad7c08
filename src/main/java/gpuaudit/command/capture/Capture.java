package gpuaudit.command.capture;

import gpuaudit.audit.Devices;
import gpuaudit.audit.Reports;
import gpuaudit.audit.Scan;
import gpuaudit.host.Aliases;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.bundle.Bundle;
import gpuaudit.host.bundle.RecordingHost;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.report.Report;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Scans a node, and keeps all that a replay of it could ask.
 *
 * @param report that of the live scan
 * @param warnings what the admin should know before sending the bundle
 */
public record Capture(Report report, Bundle bundle, List<String> warnings) {
  public static Capture take(Host live, Scan.Request request, boolean redact, Deadline deadline)
      throws IOException {
    RecordingHost host = new RecordingHost(live);
    Report report = Scan.run(host, request, Budget.CAPTURED_SCAN.of(deadline)).report();

    List<String> warnings = new ArrayList<>();
    try {
      askTheRest(host, request.probe(), deadline);
    } catch (IOException e) {
      warnings.add("a replay under another config may be UNKNOWN: " + Errors.reason(e));
    }

    Bundle.Manifest manifest =
        new Bundle.Manifest(Bundle.FORMAT, Reports.version(), request.probe(), request.settings());
    Bundle bundle = host.bundle(manifest, Aliases.NONE);
    Outline replayed = Outline.ofReplay(bundle);
    if (!replayed.equals(Outline.of(report))) {
      warnings.add(
          "a replay of the bundle differs from this scan, as it can when jobs start or end; capture"
              + " again");
    }
    if (!redact) {
      return new Capture(report, bundle, warnings);
    }
    Redaction redaction = Redaction.of(host, manifest, report, replayed);
    if (!redaction.left().isEmpty()) {
      warnings.add(
          "these names remain in paths and in the names of processes, because the audit itself uses"
              + " the same words: "
              + Words.list(redaction.left()));
    }
    return new Capture(report, redaction.bundle(), warnings);
  }

  /** Asks of a bundle all that its capture asked of the node. */
  static void rehearse(Bundle bundle) {
    Outline.ofReplay(bundle);
    try {
      askTheRest(bundle.host(), bundle.manifest().probe(), Deadline.in(Outline.PATIENCE));
    } catch (IOException | UncheckedIOException e) {
      // The bundle has noted what it lacks, and a later rehearsal gets further.
    }
  }

  /** What the other commands, or a scan under another config, would ask. */
  private static void askTheRest(Host host, ProbeMode probe, Deadline deadline) throws IOException {
    // The places that no verdict needs are no reason to wake a GPU.
    ProbeMode gentle = probe == ProbeMode.NONE ? ProbeMode.NONE : ProbeMode.ACCESS;
    askEverything(host, gentle, Budget.QUESTION.of(deadline));
    askEverything(host.later(Duration.ZERO, deadline), gentle, Budget.QUESTION.of(deadline));
    Devices.find(host, Budget.QUESTION.of(deadline));
  }

  private static void askEverything(Host host, ProbeMode probe, Deadline deadline)
      throws IOException {
    Scan.askEverything(host, probe, Budget.PASS.of(deadline));
    // Another config may exempt any group.
    ProcessTable processes =
        deadline.call("reading the process list", () -> host.processes(Set.of(), deadline));
    List<String> groups = processes.groups().stream().map(String::valueOf).toList();
    host.accounts(Account.Database.GROUP, groups, deadline);
  }
}
