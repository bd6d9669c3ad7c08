package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Carries out a fix for Slurm's configuration, going by nothing but its printed words. */
public final class PrintedFix {
  private static final Pattern SET =
      Pattern.compile("[Ss]et (\\w+)=(\\S+) in (/[^\\s;]+)(?: \\(line (\\d+)[^)]*\\))?");
  private static final Pattern ADD = Pattern.compile("add (`.*`) to (/[^\\s;]+)");
  private static final Pattern REMOVE = Pattern.compile("remove line (\\d+) of (/[^\\s;,]+)");

  private PrintedFix() {}

  /** Ends the running jobs, edits the files and restarts the daemons. */
  public static void apply(Lab lab, Finding finding) {
    StringBuilder edits = new StringBuilder();
    REMOVE
        .matcher(finding.fix())
        .results()
        .forEach(
            step -> edits.append("sed -i '%ss/.*//' %s\n".formatted(step.group(1), step.group(2))));
    SET.matcher(finding.fix())
        .results()
        .forEach(
            step ->
                edits.append(
                    step.group(4) == null
                        ? "echo '%s=%s' >>%s\n"
                            .formatted(step.group(1), step.group(2), step.group(3))
                        : "sed -i -E '%ss|#? *%s *= *[^ ]*| %s=%s|I' %s\n"
                            .formatted(
                                step.group(4),
                                step.group(1),
                                step.group(1),
                                step.group(2),
                                step.group(3))));
    ADD.matcher(finding.fix())
        .results()
        .forEach(
            step ->
                Pattern.compile("`([^`]+)`")
                    .matcher(step.group(1))
                    .results()
                    .forEach(
                        line ->
                            edits.append(
                                "echo '%s' >>%s\n".formatted(line.group(1), step.group(2)))));
    assertThat(edits).as("edits named in: " + finding.fix()).isNotEmpty();
    lab.sh("cancel_all\n" + edits + "slurm_restart");
  }

  /** Scans under a config of just the lines that the findings' fixes would exempt them with. */
  public static Report scanAsExempted(Lab lab, Finding... findings) {
    StringBuilder config = new StringBuilder();
    for (Finding finding : findings) {
      Matcher line = Pattern.compile("`(exempt: [^`]+)`").matcher(finding.fix());
      assertThat(line.find()).as(finding.fix()).isTrue();
      config.append(line.group(1)).append('\n');
    }
    lab.sh("cat >/run/exempt.yaml <<'YAML'\n" + config + "YAML");
    return lab.scan("--config /run/exempt.yaml");
  }
}
