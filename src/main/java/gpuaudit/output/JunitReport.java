package gpuaudit.output;

import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.TestCase;
import java.io.StringWriter;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.xml.stream.XMLOutputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamWriter;

/** JUnit XML: a test for each acceptance case and each rule, under names that never change. */
public final class JunitReport {
  /** {@code outcome} is the child element: "failure", "error", "skipped", or empty for a pass. */
  public record Test(
      String group, String name, String outcome, String message, List<String> details) {
    boolean isUse() {
      return name.equals(Rule.FOREIGN_HOLDER.toString()) && outcome.equals("failure");
    }
  }

  private JunitReport() {}

  static String render(Report report) {
    List<Test> tests =
        Stream.concat(
                report.cases().stream().map(JunitReport::ofCase),
                Arrays.stream(Rule.values()).map(rule -> ofRule(rule, report)))
            .sorted(Comparator.comparing(test -> !test.isUse()))
            .toList();
    return document(report.host().name(), report.time(), report.millis(), tests);
  }

  public static String document(String host, Instant time, long millis, List<Test> tests) {
    try {
      StringWriter text = new StringWriter();
      XMLStreamWriter xml = XMLOutputFactory.newDefaultFactory().createXMLStreamWriter(text);
      xml.writeStartDocument("UTF-8", "1.0");
      xml.writeCharacters("\n");
      xml.writeStartElement("testsuites");
      writeSuite(xml, Safe.text(host), time, millis, tests);
      xml.writeEndDocument();
      xml.close();
      return text + "\n";
    } catch (XMLStreamException e) {
      throw new IllegalStateException("a report could not be written as XML", e);
    }
  }

  private static Test ofCase(TestCase each) {
    String outcome =
        switch (each.result()) {
          case PASSED -> "";
          case FAILED -> "failure";
          case UNKNOWN -> "error";
          case SKIPPED -> "skipped";
        };
    String message = (each.cause() == null ? "" : each.cause() + ": ") + each.message();
    return new Test("accept", each.name(), outcome, message, List.of(message));
  }

  private static Test ofRule(Rule rule, Report report) {
    List<Finding> findings =
        report.worstFirst().stream().filter(finding -> finding.rule() == rule).toList();
    if (findings.isEmpty()) {
      // A rule that had nothing to look at has not passed.
      boolean aboutNode =
          EnumSet.of(
                      Rule.MISCONFIGURED,
                      Rule.OUTSIDE_JOB,
                      Rule.FOREIGN_HOLDER,
                      Rule.SERVICE_ON_GPU,
                      Rule.GPU_COUNT)
                  .contains(rule)
              && !report.evidence().schedulers().isEmpty();
      boolean looked = rule == Rule.UNVERIFIED || aboutNode || report.verified() > 0;
      return new Test(
          "rules", rule.toString(), looked ? "" : "skipped", "No job was verified.", List.of());
    }
    Status worst = Status.worst(findings, Finding::status);
    String outcome = worst == Status.OK ? "skipped" : outcome(worst);
    List<String> details =
        findings.stream()
            .map(
                finding ->
                    (finding.waiver() == null ? "" : "(waived) ")
                        + FindingView.of(finding).inOneLine())
            .toList();
    return new Test("rules", rule.toString(), outcome, findings.get(0).message(), details);
  }

  private static void writeSuite(
      XMLStreamWriter xml, String host, Instant time, long millis, List<Test> tests)
      throws XMLStreamException {

    xml.writeCharacters("\n  ");
    xml.writeStartElement("testsuite");
    xml.writeAttribute("name", "gpu-audit on " + host);
    xml.writeAttribute("hostname", host);
    xml.writeAttribute(
        "timestamp", DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time.atZone(ZoneOffset.UTC)));
    xml.writeAttribute("time", String.valueOf(millis / 1000.0));
    xml.writeAttribute("tests", String.valueOf(tests.size()));
    for (String outcome : List.of("failure", "error", "skipped")) {
      xml.writeAttribute(
          outcome.equals("skipped") ? outcome : outcome + "s",
          String.valueOf(tests.stream().filter(test -> test.outcome().equals(outcome)).count()));
    }
    for (Test test : tests) {
      xml.writeCharacters("\n    ");
      xml.writeStartElement("testcase");
      // Jenkins splits a class name at its last dot, and GitLab drops names that repeat.
      xml.writeAttribute("classname", host.replace('.', '_') + "." + test.group());
      xml.writeAttribute("name", Safe.text(test.name()));
      xml.writeAttribute("time", "0");
      if (!test.outcome().isEmpty()) {
        xml.writeStartElement(test.outcome());
        xml.writeAttribute("message", Safe.text(test.message()));
        xml.writeCharacters(
            test.details().stream().map(Safe::text).collect(Collectors.joining("\n")));
        xml.writeEndElement();
      }
      xml.writeEndElement();
    }
    xml.writeCharacters("\n  ");
    xml.writeEndElement();
    xml.writeCharacters("\n");
  }

  public static String outcome(Status status) {
    return status == Status.OK ? "" : status == Status.UNKNOWN ? "error" : "failure";
  }
}
