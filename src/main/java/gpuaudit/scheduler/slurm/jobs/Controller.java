package gpuaudit.scheduler.slurm.jobs;

import gpuaudit.host.Budget;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.scheduler.slurm.conf.Gres;
import gpuaudit.scheduler.slurm.conf.Install;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Asks slurmctld about single jobs. It never loads the queue, which from every node of a cluster
 * would take the controller down, and it stops asking once a question has gone unanswered.
 */
public final class Controller {
  /** scontrol retries a silent controller for longer than this. A live one is far quicker. */
  private static final Duration PATIENCE = Duration.ofSeconds(8);

  private static final Pattern GRES_USED = Pattern.compile("(?m)^ +GresUsed=(\\S*)");

  /** Only Slurm's own words. Any other reason is an admin's, and no business of ours. */
  private static final Pattern GRES_REASON =
      Pattern.compile("(?m)^ +Reason=(gres/\\S+ (?:count|type) [^\\[\\n]*)");

  private final Install install;
  private final String node;
  private final Deadline deadline;
  private final String mark;
  private final Map<String, String> shown = new ConcurrentHashMap<>();
  private volatile @Nullable String silence;

  public Controller(Install install, String node, Deadline deadline) {
    this.install = install;
    this.node = node;
    this.deadline = deadline;
    this.mark = "T" + install.host().auditor().nonce() + "T";
  }

  /**
   * Puts the questions about these jobs through one scontrol, since starting it costs far more than
   * an answer. {@link #job} asks anew about any that this leaves open.
   */
  void prefetch(List<String> ids) {
    if (ids.size() < 2 || silence != null) {
      return;
    }
    // `show hostnames` only echoes. No job knows the mark, so none can forge the end of its text.
    String end = "end" + mark;
    String commands =
        ids.stream()
            .map(id -> "show job " + id + "\nshow hostnames " + end + "\n")
            .collect(Collectors.joining());
    try {
      Command batch = scontrol("-d").reading(commands);
      Command.Result result =
          install.host().shortcut(batch, deadline.atMost(PATIENCE)).orElse(null);
      if (result == null) {
        return;
      }
      String[] answers = result.out().split("(?m)^(?:scontrol: )*" + end + "\n", -1);
      for (int i = 0; i < Math.min(ids.size(), answers.length - 1); i++) {
        int start = answers[i].indexOf("JobId=");
        if (start >= 0 && answers[i].contains("SubmitTime=" + mark)) {
          shown.put(
              ids.get(i),
              answers[i].substring(start).replace("scontrol: show hostnames " + end, ""));
        }
      }
      if (!result.finished()) {
        silence = result.complaint();
      }
    } catch (IOException e) {
      silence = Errors.reason(e);
    }
  }

  /** Nothing if the controller does not know the job. {@code id} may be a SLUID. */
  Optional<JobRecord> job(String id) throws IOException {
    Optional<String> output =
        shown.containsKey(id) ? Optional.ofNullable(shown.remove(id)) : show(id);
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
    Command squeue =
        install.command(
            "squeue",
            "--noheader",
            "--states=all",
            "--array",
            "--jobs=" + wanted,
            "--format=%A %i %U");
    String listing = output(squeue.keeping(Excerpt.WHOLE));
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

  /**
   * The jobs on this node, if they have more GPUs than {@code known}. Only squeue can list them,
   * and that loads the whole queue, so the node's own count is asked for first.
   */
  List<String> jobsHoldingMoreThan(long known) throws IOException {
    Command show =
        scontrol("-d", "show", "node", node)
            .filedAs("scontrol -d show node")
            .keeping(Excerpt.matching(GRES_USED));
    Matcher used = GRES_USED.matcher(output(show));
    if (!used.find() || Gres.countOfGpus(used.group(1)) <= known) {
      return List.of();
    }
    Command squeue =
        install.command(
            "squeue",
            "--noheader",
            "--all",
            "--states=running,suspended",
            "--nodelist=" + node,
            "--format=%A");
    return output(squeue.filedAs("squeue --nodelist").keeping(Excerpt.WHOLE))
        .lines()
        .map(String::strip)
        .filter(Words::isNumber)
        .toList();
  }

  /** Why the controller has drained the node, if that was for its GRES. */
  public Optional<String> gresComplaint() throws IOException {
    Command show =
        scontrol("show", "node", node)
            .filedAs("scontrol show node")
            .keeping(Excerpt.matching(GRES_REASON));
    String shown = install.output(show, Budget.QUESTION.of(deadline).atMost(Duration.ofSeconds(2)));
    return GRES_REASON.matcher(shown).results().map(found -> found.group(1).strip()).findFirst();
  }

  private Optional<String> show(String id) throws IOException {
    String known = silence;
    if (known != null) {
      throw new IOException(known);
    }
    try {
      Command show = scontrol("-d", "show", "job", id).keeping(JobRecord.excerpt(mark));
      Command.Result result = install.host().run(show, deadline.atMost(PATIENCE));
      if (result.finished() && !result.succeeded() && result.err().contains("Invalid job id")) {
        return Optional.empty();
      }
      return Optional.of(result.outOrThrow());
    } catch (IOException e) {
      silence = Errors.reason(e);
      throw e;
    }
  }

  private Command scontrol(String... arguments) throws IOException {
    return install.command("scontrol", Map.of("SLURM_TIME_FORMAT", mark + "%s"), arguments);
  }

  private String output(Command command) throws IOException {
    return install.output(command, deadline.atMost(PATIENCE));
  }
}
