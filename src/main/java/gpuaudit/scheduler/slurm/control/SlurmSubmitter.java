package gpuaudit.scheduler.slurm.control;

import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceFamily;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.snapshot.Account;
import gpuaudit.node.process.PamStack;
import gpuaudit.scheduler.canary.CanarySource.Refused;
import gpuaudit.scheduler.canary.CanarySource.State;
import gpuaudit.scheduler.canary.CanarySource.Wait;
import gpuaudit.scheduler.canary.Submitter;
import gpuaudit.scheduler.slurm.advice.SshAdoption;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.Install;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.scheduler.slurm.conf.NodeName;
import gpuaudit.scheduler.slurm.conf.SlurmNames;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Future;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Submits canaries with sbatch, as the chosen user, under a job name that only this test has. */
public final class SlurmSubmitter implements Submitter {
  /** Not "idle*": a node that has just been resumed reads so until it answers a ping. */
  private static final Pattern UNUSABLE =
      Pattern.compile("drain.*|down.*|fail.*|inval.*|unk.*|future|power.*");

  private static final Pattern REJECTED =
      Pattern.compile("submission failed|Unable to allocate resources|submit/allocate failed");

  /** Rejections that are no site's policy: the request or the cluster is at fault. */
  private static final Pattern NOT_POLICY =
      Pattern.compile(
          "(?i).*(contact|socket|communication|zero bytes|authentication|invalid partition|no"
              + " partition|reservation|node configuration|not in this partition|invalid"
              + " node|generic resource|invalid account|invalid qos|invalid feature).*",
          Pattern.DOTALL);

  private static final String SRUN = "srun";
  private static final String SALLOC = "salloc";
  private static final String PER_TASK = "gpus-per-task";
  private static final List<String> SHARES = List.of("shard", "mps");

  /** srun and salloc stay for as long as their job. */
  private static final Duration CLIENT_LIFE = Duration.ofMinutes(15);

  private static final Duration PATIENCE = Duration.ofSeconds(20);

  private final Set<JobId> submitted = new HashSet<>();
  private final Install install;

  private final Options options;
  private final Account account;
  private final String name = "gpu-audit-" + UUID.randomUUID().toString().substring(0, 8);

  // Both are settled by obstacle(), which has the time to ask.
  private NodeConfig config;
  private @Nullable String partition;

  public SlurmSubmitter(Install install, Options options, Account account) {
    this.install = install;
    this.config = NodeName.byHostName(install);
    this.options = options;
    this.account = account;
    this.partition = options.partition();
  }

  @Override
  public Optional<Problem> obstacle(Deadline deadline) throws IOException {
    config = NodeName.find(install, Set.of(), deadline);
    String node = config.name();
    String listing =
        run(
            "sinfo",
            deadline,
            "--noheader",
            "--all",
            "--Node",
            "--nodes=" + node,
            "--format=%P %T");
    List<List<String>> rows =
        Words.split(listing, '\n').stream()
            .map(row -> Words.split(row, ' '))
            .filter(row -> row.size() == 2)
            .toList();
    if (rows.isEmpty()) {
      return Optional.of(
          Problem.onNode(
              Cause.NODE_UNAVAILABLE,
              "Node " + node + " is in no partition, so no job can start on it.",
              "Add it to a partition in slurm.conf."));
    }
    // sinfo marks the default partition with a star. A new node is often in another.
    if (partition == null && rows.stream().noneMatch(row -> row.get(0).endsWith("*"))) {
      partition = rows.get(0).get(0);
    }
    String state = rows.get(0).get(1);
    String user = account.name();
    String fix =
        """
        A node in that state starts no job, even in a reservation. To test it while keeping \
        others off, run `scontrol create reservation ReservationName=accept-%1$s Nodes=%1$s \
        Users=%2$s StartTime=now Duration=30 Flags=MAINT,IGNORE_JOBS`, then `scontrol update \
        NodeName=%1$s State=RESUME`, then `gpu-audit accept --as %2$s --reservation \
        accept-%1$s`.\
        """
            .formatted(node, user);
    return UNUSABLE.matcher(state).matches()
        ? Optional.of(
            Problem.onNode(Cause.NODE_UNAVAILABLE, "Node " + node + " is " + state + ".", fix))
        : Optional.empty();
  }

  @Override
  public Optional<String> narrowStep(String command) throws IOException {
    return Optional.of(
        "'" + install.client("srun") + "' --ntasks=1 --gres=" + gresName() + ":1 " + command);
  }

  @Override
  public List<Way> ways(int gpus) throws IOException {
    String none = gpus == 0 ? "the scheduler has no GPU here" : null;
    Optional<ConfSetting> select = config.slurm().global("selecttype");
    boolean perTask =
        gresName().equals("gpu")
            && (select.isEmpty() || select.get().value().contains("cons_tres"));
    List<Way> ways =
        new ArrayList<>(
            List.of(
                new Way(SRUN, 1, false, "", none),
                new Way(SALLOC, 1, false, "", none),
                new Way(
                    PER_TASK,
                    gpus > 2 ? 2 : Math.min(1, gpus),
                    false,
                    "'" + install.client(SRUN) + "' --gpus-per-task=1",
                    perTask ? none : "it needs select/cons_tres and a GRES named gpu")));
    String gres = NodeConfig.value(config.line(), "gres");
    for (String share : SHARES) {
      boolean offered = gres.matches("(?i)(.*,)?" + share + "\\b.*");
      ways.add(new Way(share, 1, true, "", offered ? none : "the node offers none"));
    }
    return ways;
  }

  @Override
  public Optional<String> unadopted() {
    return SshAdoption.missing(PamStack.of(install.host(), "sshd"), config);
  }

  /**
   * Defaults come first, so that extra arguments override them, and what the test relies on last.
   */
  @Override
  public List<String> command(Request request) throws IOException {
    String way = request.way();
    boolean batch = !isInteractive(request);
    List<String> command =
        new ArrayList<>(
            List.of(install.client(batch ? "sbatch" : way).toString(), "--time=10", "--ntasks=1"));
    command.addAll(batch ? List.of("--no-requeue", "--chdir=/") : List.of("--chdir=/"));
    if (options.extra().stream()
        .noneMatch(argument -> argument.matches("--mem(-per-\\w+)?([= ].*)?"))) {
      megabytes().ifPresent(amount -> command.add("--mem=" + amount + "M"));
    }
    Stream.ofNullable(partition).forEach(value -> command.add("--partition=" + value));
    Stream.ofNullable(options.reservation())
        .forEach(value -> command.add("--reservation=" + value));
    command.addAll(options.extra());
    command.addAll(List.of("--job-name=" + name, "--nodes=1", "--nodelist=" + config.name()));
    if (batch) {
      command.addAll(List.of("--parsable", "--output=" + request.output()));
    }
    if (way.equals(PER_TASK)) {
      command.addAll(List.of("--ntasks=" + request.gpus(), "--gpus-per-task=1"));
    } else if (request.gpus() > 0) {
      command.add("--gres=" + (SHARES.contains(way) ? way : gresName()) + ":" + request.gpus());
    }
    // What salloc runs is outside the job, so users go on with srun.
    if (way.equals(SALLOC)) {
      command.add(install.client(SRUN).toString());
    }
    if (!batch) {
      command.addAll(List.of("/bin/sh", request.scriptFile().toString()));
    }
    return command;
  }

  private static boolean isInteractive(Request request) {
    return request.way().equals(SRUN) || request.way().equals(SALLOC);
  }

  /**
   * Where memory is scheduled, as it is by default, a job that names no amount gets the node's
   * whole.
   */
  private Optional<Long> megabytes() {
    Stream<String> ofPartitions =
        config.slurm().about("partitionname").stream()
            .map(line -> NodeConfig.value(line, "selecttypeparameters"));
    String global = config.slurm().value("selecttypeparameters");
    boolean scheduled =
        !global.matches("(?i).*CR_(CPU|Core|Socket)(,.*)?")
            || ofPartitions.anyMatch(value -> value.matches("(?i).*_memory.*"));
    // A node in slurm.conf has one megabyte unless it says otherwise, and a dynamic node what it
    // finds.
    String real = NodeConfig.value(config.line(), "realmemory");
    long share =
        Words.isNumber(real)
            ? Long.parseLong(real) / 16
            : install.registration() == Install.Registration.DYNAMIC ? 64 : 0;
    return Optional.of(Math.min(64, share)).filter(amount -> scheduled && amount > 0);
  }

  /** "gpu", unless the site hands its GPUs out under another name. */
  private String gresName() {
    List<String> names =
        config.gresLines().stream()
            .filter(
                line ->
                    NodeConfig.value(line, "file", "files", "multiplefiles")
                        .matches(".*" + DeviceFamily.anyPrefix() + ".*"))
            .map(line -> NodeConfig.value(line, "name").toLowerCase(Locale.ROOT))
            .filter(gres -> gres.matches("[\\w.-]+") && !gres.matches("shard|mps"))
            .toList();
    return names.isEmpty() || names.contains("gpu") ? "gpu" : names.get(0);
  }

  @Override
  public JobId submit(Request request, Deadline deadline) throws IOException {
    List<String> words = command(request);
    Command client =
        Command.of(
                Path.of(words.get(0)),
                words.subList(1, words.size()),
                Map.of("SLURM_CONF", install.conf().toString()))
            .as(account, install.host());
    JobId id =
        isInteractive(request)
            ? attend(client, deadline)
            : enqueue(client.reading(request.script()), deadline);
    submitted.add(id);
    return id;
  }

  private JobId enqueue(Command sbatch, Deadline deadline) throws IOException {
    Command.Result result = install.host().run(sbatch, deadline);
    Matcher id = Pattern.compile("(?m)^(\\d+)(;.*)?$").matcher(result.out());
    if (result.succeeded() && id.find()) {
      return SlurmNames.ALL.job(id.group(1));
    }
    throw rejection(result);
  }

  /** Starts a client that waits for its job, and ends with it. The queue tells the job's id. */
  private JobId attend(Command client, Deadline deadline) throws IOException {
    Future<Command.Result> running =
        deadline.start(() -> install.host().run(client, Deadline.in(CLIENT_LIFE)));
    while (deadline.pause(50)) {
      boolean ended = running.isDone();
      Optional<JobId> id =
          states(deadline).keySet().stream().filter(each -> !submitted.contains(each)).findFirst();
      if (id.isPresent()) {
        return id.get();
      }
      if (ended) {
        throw rejection(deadline.await("submitting", running));
      }
    }
    running.cancel(true);
    throw new IOException("the job did not reach the queue in time");
  }

  private static IOException rejection(Command.Result result) {
    if (!result.finished()) {
      return new IOException("Slurm did not answer in time");
    }
    String said =
        result.err().replaceAll("(sbatch|srun|salloc): error: ", "").strip().replace("\n", "; ");
    return REJECTED.matcher(said).find() && !NOT_POLICY.matcher(said).matches()
        ? new Refused(said)
        : new IOException(said);
  }

  @Override
  public Map<JobId, State> states(Deadline deadline) throws IOException {
    // With one user named, squeue loads only that user's jobs.
    Map<JobId, State> states = new HashMap<>();
    String user = "--user=" + account.id();
    String listing =
        run("squeue", deadline, "--noheader", "--all", user, "--name=" + name, "--format=%A %T %r");
    Matcher row = Pattern.compile("(?m)^(\\d+) (\\S+) (.*)$").matcher(listing);
    while (row.find()) {
      Wait waits =
          !row.group(2).equals("PENDING")
              ? Wait.STARTED
              : switch (row.group(3)) {
                case "None" -> Wait.UNSEEN;
                case "Resources" -> Wait.RESOURCES;
                default -> Wait.HELD;
              };
      states.put(SlurmNames.ALL.job(row.group(1)), new State(waits, row.group(3)));
    }
    return states;
  }

  @Override
  public void cancel(Collection<JobId> ids, Deadline deadline) throws IOException {
    if (!ids.isEmpty()) {
      run(
          "scancel",
          deadline,
          Stream.concat(Stream.of("--quiet"), ids.stream().map(JobId::local))
              .toArray(String[]::new));
    }
  }

  @Override
  public void cancelAll(Deadline deadline) throws IOException {
    run("scancel", deadline, "--quiet", "--user=" + account.id(), "--name=" + name);
  }

  private String run(String command, Deadline deadline, String... arguments) throws IOException {
    return install.output(install.command(command, arguments), deadline.atMost(PATIENCE));
  }
}
