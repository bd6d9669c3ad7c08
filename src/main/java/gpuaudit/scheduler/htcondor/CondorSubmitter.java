package gpuaudit.scheduler.htcondor;

import gpuaudit.host.AtomicFile;
import gpuaudit.host.Deadline;
import gpuaudit.host.Self;
import gpuaudit.host.Subprocess;
import gpuaudit.model.Problem;
import gpuaudit.scheduler.Submitter;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Submits canaries with condor_submit, marked with an attribute that only this test has. */
final class CondorSubmitter implements Submitter {
  private static final String HELD = "5";

  private final Tools tools;
  private final Options options;
  private final List<String> account;
  private final String mark = "\"" + UUID.randomUUID() + "\"";
  private String machine = Self.hostName();

  CondorSubmitter(Tools tools, Options options, List<String> account) {
    this.tools = tools;
    this.options = options;
    this.account = account;
  }

  @Override
  public Optional<Problem> obstacle(Deadline deadline) throws IOException {
    if (options.partition() != null || options.reservation() != null) {
      throw new IOException(
          "HTCondor has no partitions or reservations; pass submit commands after --");
    }
    List<SlotAd> slots = tools.slots(tools.knobs(deadline), deadline);
    slots.stream().findFirst().ifPresent(slot -> machine = slot.machine());
    return slots.stream().anyMatch(slot -> slot.state().equals("Drained"))
        ? Optional.of(
            Problem.onNode(
                "node-unavailable",
                "Node " + machine + " is drained.",
                "Set its START expression to admit only "
                    + account.get(0)
                    + ", then run `condor_drain -cancel "
                    + machine
                    + "`."))
        : Optional.empty();
  }

  /** A job has no steps. */
  @Override
  public Optional<String> narrowStep(String command) {
    return Optional.empty();
  }

  @Override
  public List<String> command(Request request) throws IOException {
    List<String> command =
        new ArrayList<>(
            List.of(
                tools.find("condor_submit").toString(),
                "-terse",
                "initialdir=/",
                "request_memory=64",
                "request_disk=1024",
                "should_transfer_files=NO"));
    command.addAll(options.extra());
    command.addAll(
        List.of(
            "executable=/bin/sh",
            "transfer_executable=false",
            "arguments=" + script(request),
            "request_gpus=" + request.gpus(),
            "requirements=Machine==\"" + machine + "\"",
            "MY.GpuAuditTest=" + mark,
            "-queue",
            "1"));
    return command;
  }

  private static Path script(Request request) {
    return request.output().resolveSibling(request.output().getFileName() + ".sh");
  }

  /** The job runs on this node, so it can read its script here and write its answer here. */
  @Override
  public String submit(Request request, Deadline deadline) throws IOException {
    AtomicFile.write(
        script(request), "exec >" + request.output() + "\n" + request.script(), "rw-r--r--");
    Subprocess.Result result =
        Subprocess.runAs(account, command(request), tools.environment(), "", deadline);
    Matcher id = Pattern.compile("(?m)^(\\d+\\.\\d+) ").matcher(result.out());
    if (result.succeeded() && id.find()) {
      return HtCondor.NAME + ":" + id.group(1);
    }
    String said = result.finished() ? result.err().strip().replace("\n", "; ") : result.complaint();
    throw said.matches("(?i).*(submit.requirement|MAX_JOBS|Failed to commit).*")
        ? new Refused(said)
        : new IOException(said);
  }

  @Override
  public Map<String, State> states(Deadline deadline) throws IOException {
    String listing =
        tools
            .run(
                deadline,
                "condor_q",
                "-allusers",
                "-constraint",
                "GpuAuditTest==" + mark,
                "-af:j",
                "JobStatus",
                "HoldReason")
            .outOrThrow();
    Map<String, State> states = new HashMap<>();
    for (Matcher row = Pattern.compile("(?m)^(\\d+\\.\\d+) (\\d) (.*)$").matcher(listing);
        row.find(); ) {
      // An idle job gets no reason, and may be matched in the negotiator's next cycle.
      State state =
          row.group(2).equals("1")
              ? new State("idle (condor_q -better-analyze says why)", false)
              : new State(row.group(2).equals(HELD) ? "held: " + row.group(3) : null, true);
      states.put(HtCondor.NAME + ":" + row.group(1), state);
    }
    return states;
  }

  /** condor_rm also fails for a job that has ended, so the queue is what shows success. */
  @Override
  public void cancel(Collection<String> ids, Deadline deadline) throws IOException {
    if (!ids.isEmpty()) {
      tools.run(
          deadline,
          "condor_rm",
          ids.stream().map(id -> id.substring(id.indexOf(':') + 1)).toArray(String[]::new));
    }
  }

  @Override
  public void cancelAll(Deadline deadline) throws IOException {
    if (!states(deadline).isEmpty()) {
      tools.run(deadline, "condor_rm", "-constraint", "GpuAuditTest==" + mark).outOrThrow();
    }
  }
}
