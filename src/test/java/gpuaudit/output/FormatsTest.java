package gpuaudit.output;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import gpuaudit.Nodes;
import gpuaudit.audit.rules.Judge;
import gpuaudit.command.demo.Demo;
import gpuaudit.lab.Expect;
import gpuaudit.lab.ReportSchema;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.HostFacts;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.evidence.TestPlace;
import gpuaudit.model.finding.EvidenceLine;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringReader;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.xml.sax.InputSource;

class FormatsTest {
  /**
   * Written by the first release. It is never regenerated: every later release must open it whole.
   */
  private static final Path RELEASED = Path.of("src/test/resources/schema-1-report.json");

  private static final String HOSTILE =
      "a|b;c\"'$(x)`y`<img src=x>]]>&\u001b[2J\u0000\u202e\ud800\r\nGPU_AUDIT OK";

  @Test
  void aReleasedReportOpensWholeInEveryFormat() throws IOException {
    String saved = Files.readString(RELEASED);
    Report report = ReportSchema.checked(saved);
    String added = "(?m)^ *\"(title|seenWhenIdle)\": .*\n";
    assertThat(Format.JSON.render(report).replaceAll(added, "")).isEqualTo(saved);
    assertThat(ReportSchema.checked(Format.JSON.render(report))).isEqualTo(report);
    assertThat(Format.values()).allMatch(format -> showsALeak(format, report));
    assertThat(new Judge(report.evidence(), Map.of()).findings())
        .extracting(Finding::rule, Finding::job, Finding::nodes)
        .containsExactlyInAnyOrderElementsOf(
            report.findings().stream()
                .map(finding -> tuple(finding.rule(), finding.job(), finding.nodes()))
                .toList());
  }

  @Test
  void jsonThatIsPrintedAsItGoesIsTheSameText() throws IOException {
    Report report =
        ReportSchema.checked(
            Files.readString(RELEASED).replace("\"name\": \"", "\"name\": \"\u00e9\\u001b"));
    StringWriter text = new StringWriter();
    PrintWriter out = new PrintWriter(new BufferedWriter(text));
    JsonReport.print(report, out);
    assertThat(text).hasToString(Format.JSON.render(report));
    assertThat(out.checkError()).as("it is still open").isFalse();
  }

  @ParameterizedTest
  @EnumSource(Format.class)
  void aHealthyReportShowsNoLeak(Format format) {
    assertThat(showsALeak(format, TestNode.gpus(2).job("ana", "0", TestPlace.opens("0")).report()))
        .isFalse();
  }

  /** JUnit and Prometheus name every rule always, so the name alone proves nothing there. */
  private static boolean showsALeak(Format format, Report report) {
    String leak =
        switch (format) {
          case TEXT -> "\nCRITICAL gpu-leak \\(";
          case JSON -> "\"rule\": \"gpu-leak\"";
          case HTML -> "critical</span> gpu-leak ";
          case JUNIT -> "name=\"gpu-leak\"[^>]*><failure ";
          case PROMETHEUS -> "gpu_audit_findings\\{rule=\"gpu-leak\"} [1-9]";
        };
    return Pattern.compile(leak).matcher(format.render(report)).find();
  }

  @Test
  void theRecordedDemoIsWhatTheDemoStages() throws IOException {
    assertThat(
            Demo.showsExactlyWhatIsStaged(ReportSchema.checked(new String(Demo.recorded(), UTF_8))))
        .isTrue();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "(?s)\"findings\".*||cut short",
        "\"schema\": 1|\"schema\": 2|schema 2",
        "\"status\"|\"state\"|\"status\" is missing",
        "(?s).*||empty",
        "\"id\": \"slurm:|\"id\": \"|damaged",
        "\"notes\": \\[|\"notes\": [null|it is damaged",
        "\"schema\"|\"other\"|not a gpu-audit report",
        "\"time\": \"|\"time\": \"x|ISO 8601"
      })
  void aDamagedReportIsRefusedWithTheReason(String from, String to, String reason)
      throws IOException {
    byte[] damaged =
        Files.readString(RELEASED)
            .replaceFirst(from, Objects.requireNonNullElse(to, ""))
            .getBytes(UTF_8);
    assertThatThrownBy(() -> JsonReport.parse(damaged))
        .isInstanceOf(IOException.class)
        .hasMessageContaining(reason);
  }

  /**
   * A job for each unit, each leaking to all the others, with {@code text} wherever text can be.
   */
  private static Report leaking(Inventory inventory, String text) {
    List<GpuId> all = inventory.gpus().stream().map(Gpu::id).toList();
    List<JobResult> jobs = new ArrayList<>();
    List<Finding> findings = new ArrayList<>();
    for (GpuId own : all) {
      JobId id = TestNode.id(12345678 + jobs.size());
      List<GpuId> others = all.stream().filter(gpu -> !gpu.equals(own)).toList();
      jobs.add(
          new JobResult(
              id,
              JobResult.Verdict.LEAKING,
              text,
              text,
              List.of(own),
              all,
              others,
              List.of(),
              List.of(),
              List.of()));
      findings.add(
          Finding.of(Rule.GPU_LEAK, Cause.NO_POLICY)
              .job(id)
              .gpuIds(others)
              .evidence(List.of(new EvidenceLine("", text.repeat(20))))
              .saying(text.repeat(40), text));
    }
    return new Report(
        1,
        text,
        new HostFacts(text, text, text, text),
        Instant.parse("2027-01-12T09:30:00Z"),
        900,
        Status.CRITICAL,
        text,
        jobs,
        findings,
        List.of(Note.remark(text)),
        List.of(),
        Evidence.incomplete(ProbeMode.OPEN, inventory, List.of()));
  }

  @Test
  void fiftySixInstancesFitEightyColumnsInOneBand() {
    String text =
        Format.TEXT.render(leaking(Nodes.inventory(7, IntStream.range(0, 8).toArray()), "someone"));
    Expect.fitsATerminal(text);
    assertThat(text).contains("\n12345678 someone oXXXXXX" + " XXXXXXX".repeat(7) + "\n");
    assertThat(text.lines()).hasSizeLessThan(120);
    Expect.fitsATerminal(
        Format.TEXT.render(
            leaking(Nodes.inventory(7, IntStream.range(0, 16).toArray()), "someone")));
  }

  @Test
  void hostileTextStaysTextInEveryFormat() throws Exception {
    Report report = leaking(Nodes.inventory(0, 0, 1), HOSTILE);
    Expect.fitsATerminal(Format.TEXT.render(report));
    assertThat(TextReport.render(report, Style.COLOUR))
        .contains("\u001b[1;31m")
        .doesNotContain("\u001b[2J");
    assertThat(JsonReport.parse(Format.JSON.render(report).getBytes(UTF_8))).isEqualTo(report);
    assertThat(
            DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(new InputSource(new StringReader(Format.JUNIT.render(report))))
                .getElementsByTagName("failure")
                .getLength())
        .isOne();
    assertThat(Format.PROMETHEUS.render(report).lines().filter(line -> !line.startsWith("#")))
        .doesNotHaveDuplicates()
        .allMatch(
            line ->
                line.matches(
                    "gpu_audit_\\w+(\\{(\\w+=\"([^\"\\\\]|\\\\[\"\\\\])*\",?)+\\})? [\\d.]+"));

    Document page = Jsoup.parse(Format.HTML.render(report));
    assertThat(page.select("img, script, link, [src], [href]")).isEmpty();
    assertThat(page.select("#matrix td.cell").eachText()).containsExactly("●", "✕", "✕", "●");

    for (int verbosity = 0; verbosity <= 3; verbosity++) {
      String plugin = PluginOutput.render(report, verbosity);
      assertThat(plugin)
          .startsWith("GPU_AUDIT CRITICAL: ")
          .containsOnlyOnce("|")
          .matches("[ -~\n]*")
          .doesNotContain("$", "`", "<")
          .hasSizeLessThan(verbosity == 0 ? 512 : verbosity == 1 ? 1024 : 4000);
      assertThat(PluginOutput.asCommand("h", "s", report.status(), plugin, Instant.EPOCH))
          .hasLineCount(1)
          .startsWith("[0] PROCESS_SERVICE_CHECK_RESULT;h;s;2;GPU_AUDIT");
    }
  }
}
