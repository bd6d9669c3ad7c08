package gpuaudit.scheduler.slurm.advice;

import gpuaudit.host.Budget;
import gpuaudit.host.Command;
import gpuaudit.host.Excerpt;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.scheduler.slurm.conf.SlurmNames;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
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
    Optional<ConfSetting> log = config.slurm().global("slurmdlogfile");
    if (view.doubted().isEmpty() || log.isEmpty()) {
      return List.of();
    }
    String file =
        log.get()
            .value()
            .replace("%n", config.name())
            .replace("%h", view.host().auditor().shortHostName());
    Map<JobId, String> said = new LinkedHashMap<>();
    for (Matcher line = FAILURE.matcher(end(file, view)); line.find(); ) {
      said.put(SlurmNames.ALL.job(line.group(1)), line.group(2).strip());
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
