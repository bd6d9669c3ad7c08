package gpuaudit.output;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.text.Lists;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** The matrix of the HTML report. Beside what each job can do, it shows what is done to it. */
public final class PageMatrix {
  /** A job, or somebody outside jobs. The cells are card by card. */
  public record Row(String name, String detail, List<List<MatrixCell>> cards, List<String> tags) {}

  private final Report report;
  private final List<Finding> standing;

  private PageMatrix(Report report) {
    this.report = report;
    standing =
        report.findings().stream()
            .filter(
                finding -> finding.rule() != Rule.UNVERIFIED && finding.severity() != Severity.INFO)
            .toList();
  }

  static List<Row> rows(Report report) {
    PageMatrix matrix = new PageMatrix(report);
    return Stream.concat(report.jobs().stream().map(matrix::ofJob), matrix.outsiders()).toList();
  }

  static List<MatrixCell> legend(List<Row> rows) {
    Set<MatrixCell> used = EnumSet.of(MatrixCell.GIVEN, MatrixCell.DENIED);
    rows.forEach(row -> row.cards().forEach(used::addAll));
    return List.copyOf(used);
  }

  private Row ofJob(JobResult job) {
    List<Finding> about =
        standing.stream()
            .filter(
                finding -> job.id().equals(finding.job()) || finding.exposes().contains(job.id()))
            .toList();
    List<List<MatrixCell>> cards = cells(gpu -> cell(job, gpu, about));
    List<MatrixCell> all = cards.stream().flatMap(List::stream).toList();
    Optional<String> harm =
        Stream.of(MatrixCell.INTRUDED, MatrixCell.EXPOSED)
            .filter(all::contains)
            .findFirst()
            .map(MatrixCell::toString);
    return new Row(
        report.nameOf(job.id()),
        job.user() + (job.name().isEmpty() ? "" : " · " + job.name()),
        cards,
        Lists.concat(List.of(job.verdict().toString()), harm.stream().toList()));
  }

  private static MatrixCell cell(JobResult job, Gpu gpu, List<Finding> about) {
    MatrixCell own = MatrixCell.of(job, gpu);
    if (own != MatrixCell.GIVEN && own != MatrixCell.UNUSED) {
      return own;
    }
    List<Finding> onIt =
        about.stream().filter(finding -> finding.gpus().contains(gpu.id())).toList();
    if (onIt.stream().anyMatch(finding -> finding.rule() == Rule.SHARED_GPU)) {
      return MatrixCell.SHARED;
    }
    List<Finding> suffered =
        onIt.stream().filter(finding -> finding.exposes().contains(job.id())).toList();
    return suffered.isEmpty()
        ? own
        : suffered.stream().anyMatch(finding -> finding.rule().accusesHolder())
            ? MatrixCell.INTRUDED
            : MatrixCell.EXPOSED;
  }

  /** A row for each user who is on a GPU, or can get there, from outside every job. */
  private Stream<Row> outsiders() {
    Map<String, List<Finding>> byUser = new LinkedHashMap<>();
    for (Finding finding : standing) {
      if (finding.job() == null
          && finding.user() != null
          && (finding.rule().accusesHolder() || finding.rule() == Rule.OUTSIDE_JOB)) {
        byUser.computeIfAbsent(finding.user(), first -> new ArrayList<>()).add(finding);
      }
    }
    return byUser.entrySet().stream().map(user -> ofOutsider(user.getKey(), user.getValue()));
  }

  private Row ofOutsider(String user, List<Finding> findings) {
    return new Row("no job", user, cells(gpu -> outside(findings, gpu)), List.of("outside"));
  }

  private static MatrixCell outside(List<Finding> findings, Gpu gpu) {
    List<Finding> onIt =
        findings.stream().filter(finding -> finding.gpus().contains(gpu.id())).toList();
    return onIt.isEmpty()
        ? MatrixCell.NOTHING
        : onIt.stream().anyMatch(finding -> finding.rule().accusesHolder())
            ? MatrixCell.HELD
            : MatrixCell.LEAK;
  }

  private List<List<MatrixCell>> cells(Function<Gpu, MatrixCell> cell) {
    return report.evidence().inventory().cards().stream()
        .map(card -> card.stream().map(cell).toList())
        .toList();
  }
}
