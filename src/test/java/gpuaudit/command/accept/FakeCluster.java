package gpuaudit.command.accept;

import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.evidence.TestPlace;
import gpuaudit.model.report.Report;
import gpuaudit.scheduler.canary.Canary;
import gpuaudit.scheduler.canary.CanarySource;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A node with a scheduler that starts canaries at once, on the first GPUs that are free. */
final class FakeCluster implements TestedNode, CanarySource {
  /** The labels of the GPUs that each running canary was given. */
  final Map<Integer, List<String>> running = new TreeMap<>();

  final List<String> alsoOpen = new ArrayList<>();
  int slots = Integer.MAX_VALUE;
  int handedOut;
  boolean several = true;
  boolean lies;
  boolean cleanedUp;
  int failingScan;
  Problem obstacle;
  Predicate<Canary> refuses = canary -> false;

  private final int gpus;
  private final Map<Integer, Canary> pending = new TreeMap<>();
  private int submitted;
  private int scans;

  FakeCluster(int gpus) {
    this.gpus = gpus;
    handedOut = gpus;
  }

  @Override
  public String name() {
    return "gpu01";
  }

  @Override
  public Report scan(Deadline deadline) throws IOException {
    if (++scans == failingScan) {
      throw new IOException("the node is gone");
    }
    TestNode node = TestNode.gpus(gpus);
    running.forEach(
        (number, given) ->
            node.job(
                number,
                "ana",
                String.join(" ", given),
                TestPlace.opens(
                    Stream.concat(given.stream(), alsoOpen.stream())
                        .distinct()
                        .toArray(String[]::new))));
    return node.report();
  }

  @Override
  public CanarySource canaries(Deadline deadline) {
    return this;
  }

  @Override
  public Optional<Problem> obstacle(Deadline deadline) {
    return Optional.ofNullable(obstacle);
  }

  @Override
  public Plan plan(Inventory inventory, List<SchedulerFacts> schedulers) {
    Pool pool = new Pool("", handedOut, several);
    return new Plan(
        List.of(Case.of("no-gpu", pool.canary(0)), Case.of("one-gpu", pool.canary(1))),
        List.of(pool),
        inventory.gpus().subList(0, handedOut));
  }

  @Override
  public List<String> dryRun(Plan plan) {
    return plan.cases().stream().map(Case::name).toList();
  }

  @Override
  public List<String> notTested() {
    return List.of("real jobs");
  }

  @Override
  public JobId submit(Canary canary, Deadline deadline) throws IOException {
    if (refuses.test(canary)) {
      throw new Refused("not here");
    }
    pending.put(++submitted, canary);
    return TestNode.id(submitted);
  }

  @Override
  public Map<JobId, State> states(Deadline deadline) {
    Map<JobId, State> states = new HashMap<>();
    pending.forEach(
        (number, canary) -> {
          List<String> free =
              IntStream.range(0, handedOut)
                  .mapToObj(String::valueOf)
                  .filter(gpu -> running.values().stream().noneMatch(given -> given.contains(gpu)))
                  .toList();
          if (running.size() < slots && free.size() >= canary.gpus()) {
            running.put(number, free.subList(0, canary.gpus()));
          }
          states.put(TestNode.id(number), new State(Wait.RESOURCES, "Resources"));
        });
    pending.keySet().removeAll(running.keySet());
    running
        .keySet()
        .forEach(number -> states.put(TestNode.id(number), new State(Wait.STARTED, "")));
    return states;
  }

  @Override
  public String output(JobId id) {
    List<String> given = running.get(Integer.valueOf(id.local()));
    return given == null
        ? ""
        : Stream.concat(given.stream(), lies ? Stream.of("1") : alsoOpen.stream())
                .map(gpu -> "job /dev/nvidia" + gpu + " opened\n")
                .collect(Collectors.joining())
            + "job done\n";
  }

  @Override
  public void cancel(Collection<JobId> ids, Deadline deadline) {
    for (JobId id : ids) {
      running.remove(Integer.valueOf(id.local()));
      pending.remove(Integer.valueOf(id.local()));
    }
  }

  @Override
  public void cancelAll(Deadline deadline) {
    running.clear();
    pending.clear();
    cleanedUp = true;
  }
}
