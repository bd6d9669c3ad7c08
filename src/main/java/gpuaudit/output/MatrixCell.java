package gpuaudit.output;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.text.Words;
import java.util.EnumSet;
import java.util.Set;

/** What one job has to do with one GPU. Each has a symbol, so that none depends on colour. */
public enum MatrixCell {
  GIVEN("o", "●", "given", Status.OK),
  DENIED(".", "·", "denied", Status.OK),
  LEAK("X", "✕", "can open, not given", Status.CRITICAL),
  HELD("H", "H", "has it open, not given", Status.CRITICAL),
  SHARED("S", "=", "given to another job too", Status.CRITICAL),
  INTRUDED("V", "▲", "given, and another has it open", Status.CRITICAL),
  EXPOSED("v", "△", "given, and another can open it", Status.WARNING),
  LOCKED_OUT("!", "!", "given, but refused", Status.WARNING),
  UNKNOWN("?", "?", "unknown", Status.UNKNOWN),
  UNUSED("-", "○", "given, in none of its steps", Status.OK),
  OPEN("+", "+", "can open", Status.UNKNOWN),
  NOTHING(" ", "–", "no finding", Status.OK),
  PERMITTED("~", "◦", "may open, not its own", Status.OK);

  private final String letter;
  private final String symbol;
  private final String meaning;
  private final Status status;

  MatrixCell(String letter, String symbol, String meaning, Status status) {
    this.letter = letter;
    this.symbol = symbol;
    this.meaning = meaning;
    this.status = status;
  }

  static MatrixCell of(JobResult job, Gpu gpu) {
    GpuId id = gpu.id();
    if (job.leaks().contains(id) || job.holds().contains(id)) {
      return job.holds().contains(id) ? HELD : LEAK;
    }
    if (job.lockedOut().contains(id)) {
      return LOCKED_OUT;
    }
    boolean reaches = job.reaches().contains(id);
    boolean unknown = job.unknown().contains(id);
    if (job.given().contains(id)) {
      return reaches || unknown ? GIVEN : UNUSED;
    }
    if (reaches) {
      return job.verdict() == JobResult.Verdict.UNVERIFIED ? OPEN : PERMITTED;
    }
    return unknown ? UNKNOWN : DENIED;
  }

  /** The kinds of cell in a report, for its legend. */
  static Set<MatrixCell> usedIn(Report report) {
    Set<MatrixCell> used = EnumSet.of(GIVEN, DENIED);
    report
        .jobs()
        .forEach(
            job -> report.evidence().inventory().gpus().forEach(gpu -> used.add(of(job, gpu))));
    return used;
  }

  String letter() {
    return letter;
  }

  Status status() {
    return status;
  }

  public String symbol() {
    return symbol;
  }

  public String meaning() {
    return meaning;
  }

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
