package gpuaudit.command.accept;

import gpuaudit.audit.Schedulers;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.live.AtomicFile;
import gpuaudit.host.live.Scratch;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.scheduler.canary.Canary;
import gpuaudit.scheduler.canary.CanarySource;
import gpuaudit.scheduler.canary.Submitter;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Canaries as the jobs of a batch scheduler. They answer in files of this node. */
final class BatchCanaries implements CanarySource {
  private final Host host;
  private final Submitter submitter;
  private final Account user;
  private final @Nullable String launcher;
  private final Map<String, String> wrappers = new HashMap<>();
  private final Map<JobId, Path> outputs = new HashMap<>();
  private Inventory inventory = Inventory.EMPTY;
  private @Nullable Scratch scratch;
  private int submitted;

  private BatchCanaries(Host host, Submitter submitter, Account user, @Nullable String launcher) {
    this.launcher = launcher;
    this.host = host;
    this.submitter = submitter;
    this.user = user;
  }

  /** Those of the scheduler that runs here. */
  static BatchCanaries find(
      Host host, Submitter.Options options, @Nullable String launcher, Deadline deadline)
      throws IOException {
    Account user =
        host.accounts(
                Account.Database.PASSWD, List.of(options.user()), Budget.ACCOUNTS.of(deadline))
            .get(options.user())
            .orElseThrow(
                () -> new IOException("there is no user " + options.user() + " on this node"));
    if (user.id() == 0) {
      throw new IOException(
          "--as needs an ordinary user, since root gets past file modes and site limits");
    }
    if (!host.auditor().root()) {
      throw new IOException("the acceptance test needs root");
    }
    ProcessTable processes = host.allProcesses(deadline);
    return Schedulers.all().stream()
        .flatMap(scheduler -> scheduler.submitter(host, processes, options, user).stream())
        .findFirst()
        .map(submitter -> new BatchCanaries(host, submitter, user, launcher))
        .orElseThrow(() -> new IOException("no scheduler that takes canary jobs is running here"));
  }

  @Override
  public Optional<Problem> obstacle(Deadline deadline) throws IOException {
    return submitter.obstacle(deadline);
  }

  @Override
  public Plan plan(Inventory gpus, List<SchedulerFacts> schedulers) throws IOException {
    inventory = gpus;
    List<Map<GpuId, String>> indices = schedulers.stream().map(SchedulerFacts::indices).toList();
    int units = (int) indices.stream().flatMap(each -> each.values().stream()).distinct().count();
    Pool pool = new Pool("", units, true);
    IntFunction<@Nullable String> tooFew =
        wanted ->
            wanted > units ? "The scheduler has " + Words.count(units, "GPU") + " here." : null;
    String noStep =
        units < 2 || submitter.narrowStep("").isPresent()
            ? tooFew.apply(2)
            : "The scheduler has no steps.";
    return new Plan(
        List.of(
            Case.of("no-gpu", pool.canary(0)),
            new Case("one-gpu", pool.canary(1), tooFew.apply(1)),
            new Case("several-gpus", pool.canary(2), tooFew.apply(2)),
            new Case("narrow-step", pool.canary(2).doing(Canary.Trick.NARROW_STEP), noStep)),
        List.of(pool),
        gpus.withIds(indices.stream().flatMap(each -> each.keySet().stream()).toList()),
        ways(pool));
  }

  private List<Case> ways(Pool pool) throws IOException {
    List<Case> cases = new ArrayList<>();
    List<Submitter.Way> ways = new ArrayList<>(submitter.ways(pool.count()));
    ways.add(
        new Submitter.Way(
            "launcher",
            Math.min(1, pool.count()),
            false,
            Objects.requireNonNullElse(launcher, ""),
            launcher == null ? "none was named with --launcher" : null));
    for (Submitter.Way way : ways) {
      wrappers.put(way.name(), way.wrapper());
      Canary.Trick trick = way.wrapper().isEmpty() ? Canary.Trick.NONE : Canary.Trick.WRAPPED;
      Canary canary =
          new Canary(way.gpus(), way.share() ? way.name() : pool.name(), trick, way.name());
      cases.add(new Case(way.name(), canary, way.obstacle()));
    }
    return cases;
  }

  @Override
  public Optional<Login> login() {
    return Optional.of(new Login(host, user, submitter.unadopted()));
  }

  @Override
  public List<String> dryRun(Plan plan) throws IOException {
    List<String> lines = new ArrayList<>();
    lines.add("As " + user.name() + ", on a node with " + inventory.size() + ":");
    List<Case> cases = new ArrayList<>(plan.cases());
    for (Pool pool : plan.pools()) {
      lines.add("first: open each GPU in turn, and keep it awake until the canaries are done");
      cases.add(
          new Case(
              EveryGpu.NAME + ", " + pool.count() + " times",
              pool.canary(1),
              pool.count() == 0 ? "" : null));
    }
    cases.addAll(plan.ways());
    for (Case each : cases) {
      Canary canary = each.canary();
      List<String> command =
          submitter.command(
              new Submitter.Request(canary.gpus(), canary.way(), "", Path.of("FILE")));
      String what =
          each.obstacle() == null ? String.join(" ", command) : "skipped, as it can't apply here";
      lines.add(each.name() + ": " + what);
    }
    if (!plan.ways().isEmpty()) {
      lines.add(
          SshWay.NAME
              + ": if sshd runs, log in to this node as "
              + user.name()
              + " beside a canary");
    }
    lines.add(Release.NAME + ": cancel them all, and check that nothing still holds a GPU");
    return lines;
  }

  @Override
  public List<String> notTested() {
    return List.of(
        "jobs of users other than "
            + user.name()
            + ", other partitions or queues, and jobs on several nodes",
        "containers and services that start later; `gpu-audit check` watches those");
  }

  @Override
  public JobId submit(Canary canary, Deadline deadline) throws IOException {
    if (scratch == null) {
      scratch = Scratch.create("accept", user.id());
    }
    Path output = scratch.file(submitted++ + ".out");
    Submitter.Request request =
        new Submitter.Request(canary.gpus(), canary.way(), script(canary), output);
    AtomicFile.write(
        request.scriptFile(), "exec >" + output + "\n" + request.script(), "rw-r--r--");
    JobId id = submitter.submit(request, deadline);
    outputs.put(id, output);
    return id;
  }

  private String script(Canary canary) throws IOException {
    String tries = CanaryOutput.tries(inventory);
    String more =
        switch (canary.trick()) {
          case NARROW_STEP -> {
            String step =
                "/bin/sh -c '%s; exec sleep 600' sh %s".formatted(tries, CanaryOutput.STEP);
            yield submitter.narrowStep(step).orElseThrow() + " &\n";
          }
          // It ends at once, so that not even a container outside the job is left behind.
          case WRAPPED ->
              "%s /bin/sh -c '%s' sh %s 2>&1\necho %s\n"
                  .formatted(
                      wrappers.get(canary.way()), tries, CanaryOutput.STEP, CanaryOutput.UNWRAPPED);
          default -> "";
        };
    return "#!/bin/sh\nset -- %s\n%s\n%sexec sleep 600\n"
        .formatted(CanaryOutput.BATCH, tries, more);
  }

  @Override
  public Map<JobId, State> states(Deadline deadline) throws IOException {
    return submitter.states(deadline);
  }

  @Override
  public String output(JobId id) {
    return Optional.ofNullable(outputs.get(id)).map(Scratch::read).orElse("");
  }

  @Override
  public void cancel(Collection<JobId> ids, Deadline deadline) throws IOException {
    submitter.cancel(ids, deadline);
  }

  @Override
  public void cancelAll(Deadline deadline) throws IOException {
    try {
      submitter.cancelAll(deadline);
    } finally {
      if (scratch != null) {
        scratch.remove();
      }
    }
  }
}
