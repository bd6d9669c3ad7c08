package gpuaudit.node.use;

import gpuaudit.host.AnswerCache;
import gpuaudit.host.Command;
import gpuaudit.host.Excerpt;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Use;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.Opener;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.node.gpu.SmiProgram;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Asks nvidia-smi who computes. CUDA needs nvidia-uvm, so it asks only for a process that has that
 * open, and only about cards that are open, and so awake.
 */
record NvidiaUse(Drivers drivers, ProcessTable processes, AnswerCache answers)
    implements UseReader.Source {
  /** For how long "idle" holds for a process that has not changed. */
  private static final Duration MONITOR_STAYS_IDLE = Duration.ofHours(1);

  private static final Duration OTHER_STAYS_IDLE = Duration.ofMinutes(20);

  private static final Pattern SIZE = Pattern.compile("(?m)^VmSize:\\s*(\\d{1,18}) kB$");
  private static final long SIZE_STEP_KB = 256 << 10;
  private static final Pattern PID = Pattern.compile("(?m)^\\d{1,9}$");

  @Override
  public boolean knows(Opener opener) {
    return opener.nodes().contains(OpenNodes.UVM) && !gpusOf(opener).isEmpty();
  }

  @Override
  public Map<Integer, Use> ask(List<Opener> openers) throws IOException {
    // An answer that no audit recalls is dropped, so this goes on while no job needs it.
    Map<Integer, String> keys = new HashMap<>();
    Map<Integer, Use> uses = new HashMap<>();
    for (Opener opener : openers.stream().filter(Opener::presumed).toList()) {
      String key = keyOf(opener).orElse(null);
      if (key != null) {
        keys.put(opener.pid(), key);
        answers
            .recall(key, opener.monitor() ? MONITOR_STAYS_IDLE : OTHER_STAYS_IDLE)
            .ifPresent(idle -> uses.put(opener.pid(), Use.IDLE));
      }
    }
    if (openers.stream().anyMatch(opener -> opener.wanted() && !uses.containsKey(opener.pid()))) {
      uses.putAll(askAfresh(openers));
      keys.forEach(
          (pid, key) -> {
            if (Objects.requireNonNull(uses.get(pid)).idle()) {
              answers.remember(key, "idle");
            } else {
              answers.forget(key);
            }
          });
    }
    return uses;
  }

  /** A CUDA context maps hundreds of megabytes, so a process that starts one gets a new key. */
  private Optional<String> keyOf(Opener opener) {
    Proc process = opener.process();
    Path status = Path.of("/proc/" + process.tid(), "status");
    String key = "use " + process.identity() + " " + process.name() + " " + opener.nodes() + " ";
    return drivers
        .host()
        .ifReadable(status, new Excerpt("its size", Excerpt.matching(SIZE).keep()))
        .flatMap(text -> SIZE.matcher(text).results().findFirst())
        .map(size -> key + Long.parseLong(size.group(1)) / SIZE_STEP_KB);
  }

  private Map<Integer, Use> askAfresh(List<Opener> openers) throws IOException {
    List<String> cards =
        openers.stream()
            .flatMap(opener -> gpusOf(opener).stream())
            .map(Gpu::pci)
            .distinct()
            .sorted()
            .filter(drivers::isAwake)
            .toList();
    ComputeList list =
        ComputeList.parse(
            cards.isEmpty()
                ? ""
                : run(cards, "processes", ComputeList.EXCERPT, "-q", "-x").outOrThrow());
    drivers.requireOurPids(list.pids());
    Map<Integer, Use> uses = new HashMap<>();
    openers.forEach(opener -> uses.put(opener.pid(), useOf(opener, cards, list)));

    List<Integer> accused =
        openers.stream()
            .filter(opener -> opener.presumed() && opener.wanted())
            .map(Opener::pid)
            .filter(pid -> !Objects.requireNonNull(uses.get(pid)).computes().isEmpty())
            .toList();
    if (!accused.isEmpty()) {
      forged(accused, cards)
          .forEach(pid -> uses.put(pid, Use.unknown("nvidia-smi's two lists disagree")));
    }
    return uses;
  }

  private Use useOf(Opener opener, List<String> asked, ComputeList list) {
    List<Gpu> held = gpusOf(opener);
    Use use = Use.IDLE;
    for (Gpu gpu : held) {
      if (asked.contains(gpu.pci()) && !list.cards().containsKey(gpu.pci())) {
        use = Use.unknown("nvidia-smi gave no list of processes for " + gpu.pci());
      }
    }
    for (Map.Entry<String, List<ComputeList.Entry>> card : list.cards().entrySet()) {
      for (ComputeList.Entry entry : card.getValue()) {
        if (entry.pid() == opener.pid() && entry.computes()) {
          List<GpuId> gpus =
              held.stream()
                  .filter(gpu -> gpu.pci().equals(card.getKey()) && entry.isOn(gpu))
                  .map(Gpu::id)
                  .toList();
          use =
              use.and(
                  gpus.isEmpty()
                      ? Use.unknown("nvidia-smi lists it on a GPU that it does not have open")
                      : Use.on(gpus));
        }
      }
    }
    return use;
  }

  /**
   * A job can spell out an entry for another's pid in its own name. So an accusation is held
   * against a list that has pids and nothing else. If there is no such list, the accusation stands.
   */
  private List<Integer> forged(List<Integer> accused, List<String> cards) throws IOException {
    Command.Result plain =
        run(
            cards,
            "pids",
            Excerpt.of((text, aliases) -> isPids(text) ? text : ""),
            "--query-compute-apps=pid",
            "--format=csv,noheader");
    if (!plain.succeeded() || !isPids(plain.out())) {
      return List.of();
    }
    Set<String> real = plain.out().lines().collect(Collectors.toSet());
    return accused.stream().filter(pid -> !real.contains(pid.toString())).toList();
  }

  private static boolean isPids(String text) {
    return !text.isEmpty() && text.endsWith("\n") && text.lines().allMatch(PID.asMatchPredicate());
  }

  private Command.Result run(List<String> cards, String topic, Excerpt kept, String... query)
      throws IOException {
    List<String> arguments = new ArrayList<>(List.of(query));
    arguments.addAll(List.of("-i", String.join(",", cards)));
    return SmiProgram.run(
        drivers.host(),
        processes,
        way ->
            SmiProgram.with(way, arguments).keeping(kept).filedAs(way.question() + " for " + topic),
        drivers.deadline());
  }

  private List<Gpu> gpusOf(Opener opener) {
    return drivers.inventory().gpusWhere(gpu -> gpu.isNvidia() && opener.holds(gpu));
  }
}
