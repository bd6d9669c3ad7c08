package gpuaudit.command.capture;

import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.host.Deadline;
import gpuaudit.host.bundle.Bundle;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** What a report says, without any name. Two scans with one outline came to the same result. */
record Outline(Status status, List<String> lines) {
  /** A replay waits for nothing, so this is never reached but on a huge node. */
  static final Duration PATIENCE = Duration.ofMinutes(1);

  static Outline of(Report report) {
    Stream<List<?>> findings =
        report.findings().stream()
            .map(
                finding ->
                    List.of(
                        finding.rule(),
                        finding.cause(),
                        finding.status(),
                        finding.gpus(),
                        finding.nodes()));
    Stream<List<?>> jobs =
        report.jobs().stream()
            .map(job -> List.of(job.id().scheduler(), job.verdict(), job.given(), job.reaches()));
    Stream<List<?>> places =
        report.evidence().observations().stream()
            .map(
                seen ->
                    List.of(
                        seen.place().pids(),
                        seen.place().wholeAllocationDue(),
                        seen.probe().outcome(),
                        seen.policies().stream().map(policy -> policy.problem() == null).toList()));
    Stream<List<?>> diagnoses =
        report.evidence().diagnoses().stream()
            .map(diagnosis -> List.of(diagnosis.cause(), diagnosis.getClass()));
    Stream<List<?>> processes =
        report.evidence().processes().stream()
            .flatMap(
                group ->
                    group.pids().stream().map(pid -> List.of(pid, group.classification().basis())));
    Stream<List<?>> gpus =
        report.evidence().inventory().gpus().stream()
            .map(gpu -> Arrays.asList(gpu.id(), gpu.uuid(), gpu.mig(), gpu.nodes()));
    return new Outline(
        report.status(),
        Stream.of(findings, jobs, places, diagnoses, processes, gpus)
            .flatMap(Function.identity())
            .map(String::valueOf)
            .sorted()
            .toList());
  }

  static Outline ofReplay(Bundle bundle) {
    Bundle.Manifest manifest = bundle.manifest();
    return of(
        Scan.run(
                bundle.host(),
                new Scan.Request(
                    Scope.NODE, manifest.probe(), manifest.settings(), Scan.Detail.VERDICTS),
                Deadline.in(PATIENCE))
            .report());
  }
}
