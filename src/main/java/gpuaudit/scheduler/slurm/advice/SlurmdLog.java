package gpuaudit.scheduler.slurm.advice;

import gpuaudit.host.Budget;
import gpuaudit.host.Command;
import gpuaudit.host.Excerpt;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.scheduler.slurm.conf.SlurmNames;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Finds in slurmd's log why a job got no device program. Only an accused job is worth the reading.
 */
public final class SlurmdLog {
  private static final int LAST_BYTES = 1 << 20;

  /**
   * Anchored to the start of a line, and to Slurm's own words, since the log has users' text too.
   */
  private static final Pattern FAILURE =
      Pattern.compile(
          "(?m)^\\[[^]\\n"
              + "]+] \\[(\\d+)\\.\\w+] error: (?:\\w+: )*(BPF (?:load|attach) error[\\w"
              + " ().,:-]{0,160})");

  private SlurmdLog() {}

  public static List<Diagnosis> failures(NodeView view, NodeConfig config) {
    Map<JobId, String> said = new LinkedHashMap<>();
    if (!view.doubted().isEmpty()) {
      config
          .slurm()
          .global("slurmdlogfile")
          .map(file -> file.value().replace("%n", config.name()).replace("%h", config.name()))
          .ifPresent(
              file ->
                  FAILURE
                      .matcher(end(file, view))
                      .results()
                      .forEach(
                          line ->
                              said.put(SlurmNames.ALL.job(line.group(1)), line.group(2).strip())));
    }
    said.keySet().retainAll(view.doubted());
    return said.entrySet().stream().map(each -> diagnosis(each.getKey(), each.getValue())).toList();
  }

  private static Diagnosis diagnosis(JobId job, String error) {
    return Diagnosis.of(SlurmNames.ID, Cause.POLICY_NOT_APPLIED)
        .jobs(List.of(job))
        .saying(
            "Slurm could not give it a device policy. slurmd's log says: \"" + error + "\"",
            "Start slurmd with all of root's capabilities and with LimitMEMLOCK=infinity, and"
                + " requeue the job.")
        .explaining(Symptom.NO_POLICY);
  }

  private static String end(String file, NodeView view) {
    try {
      Command tail =
          Command.of(
              view.host().require("tail", List.of()),
              List.of("-c", String.valueOf(LAST_BYTES), "--", file),
              Map.of());
      return view.host()
          .run(
              tail.filedAs("tail of slurmd's log").keeping(Excerpt.matching(FAILURE)),
              Budget.QUESTION.of(view.deadline()))
          .out();
    } catch (IOException | UncheckedIOException e) {
      return ""; // the cause stays, without the quote
    }
  }
}
