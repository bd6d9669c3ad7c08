package gpuaudit.scheduler.oar;

import gpuaudit.host.Excerpt;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Symptom;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Says why OAR's jobs are not confined. Pure.
 *
 * @param script the job resource manager, which the server sends to the node for each job
 * @param text the script's; null unless the server runs here, since no other copy counts
 * @param excluded the node has {@link #EXCLUSION}
 */
record Isolation(String script, @Nullable String text, boolean excluded) {
  static final String EXCLUSION = "/etc/oar/exclude_from_devices_isolation";

  /** Unindented, since the script also switches it off under a condition. */
  private static final Pattern SWITCH =
      Pattern.compile("(?m)^(?:[ \t]*my[ \t]+)?\\$(?i:Enable_devices_cg)\\s*=\\s*([\"'])(\\w*)\\1");

  static final Excerpt EXCERPT = Excerpt.matching(SWITCH);

  /** {@code withoutGpu} are the jobs that have no gpudevice on this node. */
  List<Diagnosis> diagnoses(List<JobId> withoutGpu) {
    Optional<Boolean> on =
        SWITCH
            .matcher(Objects.requireNonNullElse(text, ""))
            .results()
            .reduce((earlier, later) -> later)
            .map(found -> found.group(2).equals("YES"));
    String fix =
        "Set $Enable_devices_cg = \"YES\" in "
            + script
            + " on the OAR server. It holds for jobs that start from then on.";
    List<Diagnosis> found = new ArrayList<>();
    if (excluded) {
      found.add(
          Diagnosis.of(Oar.NAME, Cause.OAR_DEVICES_OFF)
              .saying(
                  EXCLUSION + " switches OAR's GPU isolation off on this node.",
                  "Remove " + EXCLUSION + ".")
              .fault());
    }
    if (!on.orElse(true)) {
      found.add(
          Diagnosis.of(Oar.NAME, Cause.OAR_DEVICES_OFF)
              .saying("OAR's GPU isolation is off, as it ships.", fix)
              .fault());
    }
    if (!withoutGpu.isEmpty()) {
      found.add(
          unconfined(
              Cause.OAR_NO_GPUDEVICE,
              withoutGpu,
              "OAR confines only a job that has a resource with a gpudevice on the node.",
              "Give every resource of this node a gpudevice with oarnodesetting: /dev/null for one"
                  + " that has no GPU."));
    }
    found.add(
        on.isPresent()
            ? Diagnosis.notApplied(
                Oar.NAME,
                "OAR is set to isolate GPUs, yet the job has no device policy.",
                "Resubmit the job if it is older than that setting. Otherwise look for the job"
                    + " resource manager's errors in OAR's log.")
            // With isolation on, a job that can't be confined does not start.
            : unconfined(
                Cause.OAR_DEVICES_OFF,
                List.of(),
                "OAR started it with GPU isolation off, as it ships.",
                fix));
    return found;
  }

  private static Diagnosis unconfined(Cause cause, List<JobId> jobs, String message, String fix) {
    return Diagnosis.of(Oar.NAME, cause)
        .jobs(jobs)
        .saying(message, fix)
        .explaining(Symptom.NO_POLICY);
  }
}
