package gpuaudit.scheduler.slurm;

import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.host.Subprocess;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Asks slurmctld about single jobs. It never loads the queue, which from every node of a cluster
 * would take the controller down, and it stops asking once a question has gone unanswered.
 */
final class Controller {
  /** scontrol retries a silent controller for longer than this. A live one is far quicker. */
  private static final Duration PATIENCE = Duration.ofSeconds(8);

  private final Install install;
  private final String node;
  private final Deadline deadline;
  private final String mark;
  private volatile @Nullable String silence;

  Controller(Install install, String node, Deadline deadline) throws IOException {
    this.install = install;
    this.node = node;
    this.deadline = deadline;
    this.mark =
        "T"
            + HostFiles.text(Path.of("/proc/sys/kernel/random/uuid"))
                .replace("-", "")
                .substring(16, 32)
            + "T";
  }

  /** Nothing if the controller does not know the job. {@code id} may be a SLUID. */
  Optional<JobRecord> job(String id) throws IOException {
    Optional<String> output = show(id);
    if (output.isEmpty()) {
      return Optional.empty();
    }
    List<JobRecord> records = JobRecord.parse(output.get(), mark, id, node);
    if (records.size() == 1 && records.get(0).owner() != null) {
      return Optional.of(records.get(0));
    }
    // A forged line has put the owner in doubt, or which record of an array is meant. These
    // three columns hold no user's text, and the exact name selects a single record.
    String wanted = records.isEmpty() ? id : records.get(0).id();
    String listing =
        install
            .run(
                "squeue",
                List.of(
                    "--noheader",
                    "--states=all",
                    "--array",
                    "--jobs=" + wanted,
                    "--format=%A %i %U"),
                Map.of(),
                deadline.atMost(PATIENCE))
            .outOrThrow();
    Matcher row = Pattern.compile("(?m)^" + wanted + " ([\\d_+]+) (\\d{1,10})$").matcher(listing);
    if (!row.find()) {
      throw new IOException("scontrol's answer could not be understood");
    }
    if (records.size() != 1) {
      records = JobRecord.parse(show(row.group(1)).orElse(""), mark, wanted, node);
    }
    if (records.size() != 1) {
      throw new IOException("text in the job's own fields makes scontrol's answer ambiguous");
    }
    return Optional.of(records.get(0).ownedBy(Long.parseLong(row.group(2))));
  }

  private Optional<String> show(String id) throws IOException {
    String known = silence;
    if (known != null) {
      throw new IOException(known);
    }
    try {
      Subprocess.Result result =
          install.run(
              "scontrol",
              List.of("-d", "show", "job", id),
              Map.of("SLURM_TIME_FORMAT", mark + "%s"),
              deadline.atMost(PATIENCE));
      if (result.finished() && !result.succeeded() && result.err().contains("Invalid job id")) {
        return Optional.empty();
      }
      return Optional.of(result.outOrThrow());
    } catch (IOException e) {
      silence = HostFiles.reason(e);
      throw e;
    }
  }
}
