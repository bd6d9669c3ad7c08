package gpuaudit.output;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.id;
import static gpuaudit.model.evidence.TestPlace.opens;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.evidence.TestPlace;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Waiver;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.TestCase;
import gpuaudit.model.settings.Settings;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;

/** Reports that the tests of several formats share. */
public final class Samples {
  private Samples() {}

  public static Report healthy() {
    return gpus(2).job("ana", "0", opens("0")).report();
  }

  static TestNode leakingNode() {
    return gpus(2).job("ana", "0", opens("0", "1")).fault(Cause.SLURM_TASK_CGROUP_OFF);
  }

  public static Report leaking() {
    return leakingNode().report();
  }

  static Report waived() {
    return leakingNode().report("gpu01", waiving());
  }

  static Report withAnIdleWaiver() {
    return gpus(2).report("gpu01", waiving());
  }

  static Report unverified() {
    return gpus(2).job("ana", "0", opens().probe(Probe.Outcome.LOST)).report();
  }

  /** A job with each kind of cell, and one with no allocation. */
  static Report everyCell() {
    TestPlace place = opens("0", "2").holds("/dev/nvidia3").gets(Errno.of(12), "/dev/nvidia5");
    return gpus(7)
        .job("ana", "0 4", place)
        .job("bo", "6", opens().step(0))
        .job("cy", null, opens("1"))
        .report();
  }

  /** An acceptance test with a case of each result. */
  public static Report accepted() {
    return gpus(2)
        .report(
            "gpu01",
            Settings.DEFAULT,
            new TestCase("one-gpu", TestCase.Result.PASSED, null, "Fine.", List.of(id(1))),
            new TestCase("no-gpu", TestCase.Result.FAILED, Cause.NO_POLICY, "It leaks.", List.of()),
            new TestCase("steps", TestCase.Result.UNKNOWN, Cause.PENDING, "It waits.", List.of()),
            new TestCase(
                "mig", TestCase.Result.SKIPPED, Cause.NOT_APPLICABLE, "No MIG.", List.of()));
  }

  private static Settings waiving() {
    Waiver waiver =
        new Waiver(
            Rule.GPU_LEAK,
            null,
            null,
            "ana",
            List.of(),
            "moving",
            LocalDate.parse("2027-02-01"),
            "c.yaml:2");
    return new Settings(
        null, Settings.DEFAULT.exempt(), Map.of(), List.of(waiver), List.of(), null);
  }
}
