package gpuaudit.scheduler.slurm.jobs;

import gpuaudit.host.Aliases;
import gpuaudit.host.AnswerCache;
import gpuaudit.host.Excerpt;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the controller says of one job on this node.
 *
 * @param owner null if the text leaves it in doubt
 * @param gres null if no allocation on this node is shown, which is not the same as an empty one
 * @param endTime in seconds since the epoch, or 0
 * @param startTime the same; when it got its nodes, which is before their prologs
 * @param submitTime the same; a requeue sets it anew
 * @param partOf as squeue shows a task of an array, 3_6, or a part of a job, 5+1; else empty
 * @param sluid empty before 26.05
 */
public record JobRecord(
    String id,
    String name,
    @Nullable Long owner,
    String state,
    @Nullable String gres,
    boolean exclusive,
    long endTime,
    long startTime,
    long submitTime,
    String partOf,
    String sluid) {
  private static final Pattern HEAD = Pattern.compile("(?m)^JobId=(\\d+) (?:\\w+=\\S+ )*?JobName=");
  private static final Pattern PART =
      Pattern.compile(" (?:ArrayJobId=(\\d+) ArrayTaskId|HetJobId=(\\d+) HetJobOffset)=(\\d+) ");
  private static final Pattern SLUID = Pattern.compile("\n   SLUID=(\\w+)");
  private static final Pattern NAME_END = Pattern.compile("\n   (SLUID|HetJobIdSet|UserId)=|\\z");
  private static final Pattern OWNER = Pattern.compile("\n   UserId=[^(\n]*\\((\\d{1,10})\\)");
  private static final Pattern STATE = Pattern.compile("\n   JobState=(\\S+)");
  private static final Pattern NODES =
      Pattern.compile("\n +Nodes=(\\S+) CPU_IDs=\\S* Mem=\\S* GRES(?:_IDX)?=(\\S*)");
  private static final Pattern REMEMBERED =
      Pattern.compile(
          "(\\d+)\t(\\d{1,10})\t(\\d{1,12})\t(true|false)\t(\\S*)\t([\\d_+]*)\t(\\w*)\t(.*)",
          Pattern.DOTALL);
  private static final Set<String> ACTIVE =
      Set.of("RUNNING", "SUSPENDED", "STOPPED", "SIGNALING", "RESIZING");
  private static final Set<String> OVER =
      Set.of(
          "COMPLETED",
          "CANCELLED",
          "FAILED",
          "TIMEOUT",
          "NODE_FAIL",
          "PREEMPTED",
          "BOOT_FAIL",
          "DEADLINE",
          "OUT_OF_MEMORY",
          "PENDING",
          "REQUEUE_HOLD",
          "SPECIAL_EXIT");
  private static final Set<String> ENDING =
      Set.of(
          "COMPLETING",
          "STAGE_OUT",
          "REQUEUED",
          "REQUEUE_FED",
          "RESV_DEL_HOLD",
          "REVOKED",
          "EXPEDITING",
          "LAUNCH_FAILED");
  private static final Set<String> STARTING = Set.of("CONFIGURING", "POWER_UP_NODE");
  private static final Pattern SHARING =
      Pattern.compile("\n   (?:OverSubscribe|Shared)=(\\S+)(?: Exclusive=(\\S+))?");

  /**
   * Reads {@code scontrol -d show job}, whose text the job's owner can add any lines to: the name
   * and the account come before the allocation, the comment and the command after.
   *
   * <p>So we have scontrol print its times behind a random {@code mark}, which no job can know.
   * Between JobState and SubmitTime, and between the last time and the Nodes= lines, there is no
   * field that a user fills freely. The state just before the first mark, and the allocation just
   * after the last, are therefore Slurm's own.
   *
   * @param id the job id, or a SLUID
   * @return every record that claims to be this job's; more than one means a forgery
   */
  public static List<JobRecord> parse(String output, String mark, String id, String node) {
    List<String> pieces = List.of(output.split("SubmitTime=" + mark, -1));
    if (pieces.size() == 1) {
      // A wrapper has dropped the mark. Text can only be added, so what appears once is genuine.
      boolean unique =
          STATE.matcher(output).results().count() == 1
              && output.indexOf("\n   MinCPUsNode=") == output.lastIndexOf("\n   MinCPUsNode=");
      return unique ? record(output, output, mark, id, node, true).stream().toList() : List.of();
    }
    List<JobRecord> records = new ArrayList<>();
    for (int i = 0; i + 1 < pieces.size(); i++) {
      record(pieces.get(i), pieces.get(i + 1), mark, id, node, pieces.size() == 2)
          .ifPresent(records::add);
    }
    return records;
  }

  private static Optional<JobRecord> record(
      String before, String after, String mark, String id, String node, boolean alone) {
    boolean bySluid = id.startsWith("s");
    Optional<MatchResult> head =
        HEAD.matcher(before)
            .results()
            .limit(alone ? 1 : Long.MAX_VALUE)
            .filter(
                found ->
                    bySluid ? alone || before.contains("SLUID=" + id) : found.group(1).equals(id))
            .findFirst();
    Optional<MatchResult> state = STATE.matcher(before).results().reduce((first, second) -> second);
    if (head.isEmpty() || state.isEmpty()) {
      return Optional.empty();
    }
    String named = before.substring(head.get().end());
    String name =
        named.substring(0, NAME_END.matcher(named).results().findFirst().orElseThrow().start());
    List<Long> owners =
        OWNER
            .matcher(named)
            .results()
            .map(found -> Long.valueOf(found.group(1)))
            .distinct()
            .toList();

    String tail = after.substring(Math.max(0, after.lastIndexOf(mark)));
    List<String> gres =
        NODES
            .matcher(upTo(tail, "\n   MinCPUsNode="))
            .results()
            .filter(line -> NodeConfig.expand(line.group(1)).contains(node))
            .map(line -> line.group(2))
            .toList();
    List<MatchResult> sharing = SHARING.matcher(upTo(tail, "\n   Command=")).results().toList();
    // From 26.05 OverSubscribe=NO no longer means the whole node, and Exclusive= says so instead.
    boolean exclusive =
        sharing.size() == 1
            && (sharing.get(0).group(2) == null
                ? sharing.get(0).group(1).equals("NO")
                : sharing.get(0).group(2).matches("NODE|TOPO"));
    String submitted = after.replaceFirst("(?s)\\D.*", "");
    Matcher part = PART.matcher(head.get().group());
    String partOf =
        part.find()
            ? (part.group(1) == null ? part.group(2) + "+" : part.group(1) + "_") + part.group(3)
            : "";
    return Optional.of(
        new JobRecord(
            head.get().group(1),
            name,
            owners.size() == 1 ? owners.get(0) : null,
            state.get().group(1),
            gres.size() == 1 ? gres.get(0) : null,
            exclusive,
            time("EndTime=" + mark, after),
            time("StartTime=" + mark, after),
            Words.isNumber(submitted) ? Long.parseLong(submitted) : 0,
            partOf,
            SLUID.matcher(named).results().map(found -> found.group(1)).findFirst().orElse("")));
  }

  private static long time(String label, String text) {
    Matcher time = Pattern.compile(label + "(\\d{1,12})").matcher(text);
    return time.find() ? Long.parseLong(time.group(1)) : 0;
  }

  /** The fields that {@link #parse} goes by, in their order, and so any forgeries of them too. */
  public static Excerpt excerpt(String mark) {
    return Excerpt.of((output, aliases) -> kept(used(mark).matcher(output), aliases));
  }

  private static Pattern used(String mark) {
    return Pattern.compile(
        String.join(
            "|",
            // What looks like a head in a job's comment has no end, and must not keep the rest.
            "(?<head>" + HEAD + ")(?<name>(?s:.*?)(?=\n   (?:SLUID|HetJobIdSet|UserId)=)|)",
            "(?<owner>\n   UserId=)[^(\n]*(?<uid>\\(\\d{1,10}\\))",
            "(?<start>\n"
                + " +Nodes=)(?<nodes>\\S+)(?<rest> CPU_IDs=\\S* Mem=\\S*"
                + " GRES(?:_IDX)?=\\S*)",
            "(?<time>(?<= )\\w+=" + mark + "\\d*|SLUID=\\S+)",
            STATE.pattern(),
            SHARING.pattern(),
            "\n   (?:SLUID=\\S*|UserId=|HetJobIdSet=|MinCPUsNode=|Command=)"));
  }

  private static String kept(Matcher field, Aliases aliases) {
    StringBuilder kept = new StringBuilder();
    while (field.find()) {
      if (field.group("head") != null) {
        kept.append(kept.isEmpty() ? "" : "\n")
            .append(field.group("head"))
            .append(aliases.of(Aliases.Kind.JOB, field.group("name")));
      } else if (field.group("owner") != null) {
        kept.append(field.group("owner")).append(field.group("uid"));
      } else if (field.group("nodes") != null) {
        kept.append(field.group("start"))
            .append(aliases.of(Aliases.Kind.HOST, field.group("nodes")))
            .append(field.group("rest"));
      } else {
        kept.append(field.group("time") == null ? "" : " ").append(field.group());
      }
    }
    return kept.toString();
  }

  private static String upTo(String text, String marker) {
    return text.contains(marker) ? text.substring(0, text.indexOf(marker)) : text;
  }

  JobRecord ownedBy(long uid) {
    return new JobRecord(
        id, name, uid, state, gres, exclusive, endTime, startTime, submitTime, partOf, sluid);
  }

  /** When it stopped running here, in seconds since the epoch; 0 if it has not. */
  long stoppedAt() {
    // A requeued job has no end yet, or that of its next run.
    boolean requeued = state.equals("PENDING") || (endTime == 0 && hasStopped());
    return requeued ? submitTime : endTime;
  }

  /** The ids besides its own that an admin may have from squeue or sacct. */
  List<String> aliases() {
    return Stream.of(partOf, partOf.replaceFirst("[_+].*", ""), sluid)
        .filter(alias -> !alias.isEmpty() && !alias.equals(id))
        .toList();
  }

  public boolean isActive() {
    return ACTIVE.contains(state);
  }

  /** It has its allocation, and waits for its nodes or their prologs. */
  boolean isStarting() {
    return STARTING.contains(state);
  }

  boolean hasStopped() {
    return isOver() || ENDING.contains(state);
  }

  /** Whether Slurm is done with the job, having waited for its processes on every node. */
  boolean isOver() {
    return OVER.contains(state);
  }

  /**
   * For {@link AnswerCache}. Only a running job with an allocation and an owner is worth keeping.
   */
  Optional<String> remembered() {
    return state.equals("RUNNING") && gres != null && owner != null
        ? Optional.of(
            String.join(
                "\t",
                id,
                owner.toString(),
                String.valueOf(startTime),
                String.valueOf(exclusive),
                gres,
                partOf,
                sluid,
                name))
        : Optional.empty();
  }

  static Optional<JobRecord> recalled(String text) {
    Matcher fields = REMEMBERED.matcher(text);
    return fields.matches()
        ? Optional.of(
            new JobRecord(
                fields.group(1),
                fields.group(8),
                Long.valueOf(fields.group(2)),
                "RUNNING",
                fields.group(5),
                fields.group(4).equals("true"),
                0,
                Long.parseLong(fields.group(3)),
                0,
                fields.group(6),
                fields.group(7)))
        : Optional.empty();
  }
}
