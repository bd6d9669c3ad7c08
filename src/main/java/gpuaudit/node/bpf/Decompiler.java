package gpuaudit.node.bpf;

import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.DeviceRule;
import gpuaudit.text.Lists;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Turns a device program back into rules, of which the first that matches decides.
 *
 * <p>It matches no patterns. It sweeps the whole space of device numbers with the {@link
 * Interpreter}, one run for each stretch that the program can't tell apart, and then writes the
 * rules from the most general up, each only where those before it would be wrong. So the rules are
 * exact for any program that only compares the major and the minor with constants, or packs them
 * into a key and looks that up.
 */
public final class Decompiler {
  private static final long MAJORS = 1 << 12;
  private static final long MINORS = 1 << 20;

  /** About a second of work; Slurm's program for 56 MIG instances takes a few thousandths of it. */
  private static final long MAX_STEPS = 100_000_000;

  private static final String TYPES = "cb";
  private static final Access[] WAYS = Access.values();
  private static final int BOTH = List.of(WAYS).indexOf(Access.READ_WRITE);

  /** A run's answer, and the lowest higher minor for which it may be another. */
  private record Run(boolean allowed, int exit, long nextMinor) {
    boolean endsLike(Run other) {
      return allowed == other.allowed && exit == other.exit;
    }
  }

  /** A stretch of minors, with a run for each type and access. */
  private record Cell(DeviceRule.Range minors, List<Run> runs) {}

  private record Row(DeviceRule.Range majors, List<Cell> cells) {
    Cell last() {
      return cells.get(cells.size() - 1);
    }
  }

  private final Interpreter program;

  private Decompiler(Interpreter program) {
    this.program = program;
  }

  /** {@code maps} has the keys of its hash maps, by map id. */
  public static List<DeviceRule> rules(String hex, @Nullable Map<String, List<String>> maps)
      throws Undecidable {
    return new Decompiler(new Interpreter(hex, maps)).decompile();
  }

  private List<DeviceRule> decompile() throws Undecidable {
    Row anyMajor = sweep(MAJORS - 1, List.of());
    List<DeviceRule> general = rulesOf(new Row(DeviceRule.Range.ANY, anyMajor.cells()), List.of());
    List<DeviceRule> rules = new ArrayList<>();
    for (long major = 0; major < MAJORS; ) {
      Row row = sweep(major, anyMajor.cells());
      rules.addAll(rulesOf(row, general));
      major = row.majors().high() + 1;
    }
    rules.addAll(general);
    return List.copyOf(rules);
  }

  /** Walks up the minors of one major, stopping also wherever one of {@code cuts} begins. */
  private Row sweep(long major, List<Cell> cuts) throws Undecidable {
    List<Cell> cells = new ArrayList<>();
    long nextMajor = MAJORS;
    for (long minor = 0; minor < MINORS; ) {
      long nextMinor = MINORS;
      boolean cut = false;
      for (Cell other : cuts) {
        cut |= other.minors().low() == minor;
        nextMinor =
            other.minors().low() > minor ? Math.min(nextMinor, other.minors().low()) : nextMinor;
      }
      Cell last = cells.isEmpty() ? null : cells.get(cells.size() - 1);
      boolean goesOn = last != null && !cut;
      List<Run> runs = new ArrayList<>();
      for (int lane = 0; lane < 2 * WAYS.length; lane++) {
        Run before = last == null ? null : last.runs().get(lane);
        Run run = before;
        if (run == null || run.nextMinor() <= minor) {
          boolean allowed =
              program.allows(
                  TYPES.charAt(lane / WAYS.length), major, minor, WAYS[lane % WAYS.length]);
          run = new Run(allowed, program.exit(), program.nextMinor());
          nextMajor = Math.min(nextMajor, program.nextMajor());
        }
        runs.add(run);
        goesOn &= before != null && run.endsLike(before);
        nextMinor = Math.min(nextMinor, run.nextMinor());
      }
      if (program.mixedNumbers()) {
        throw new Undecidable("it does arithmetic on device numbers, which rules can't express");
      }
      if (program.steps() > MAX_STEPS) {
        throw new Undecidable("it is too large to turn into rules");
      }
      long low = goesOn ? cells.remove(cells.size() - 1).minors().low() : minor;
      cells.add(new Cell(new DeviceRule.Range(low, nextMinor - 1), runs));
      minor = nextMinor;
    }
    return new Row(new DeviceRule.Range(major, nextMajor - 1), cells);
  }

  /** The rules that one row needs in front of {@code general}. */
  private static List<DeviceRule> rulesOf(Row row, List<DeviceRule> general) {
    List<DeviceRule> anyMinor = corrections(row, row.last(), DeviceRule.Range.ANY, general);
    List<DeviceRule> fallback = Lists.concat(anyMinor, general);
    List<DeviceRule> rules = new ArrayList<>();
    for (Cell cell : row.cells()) {
      rules.addAll(corrections(row, cell, cell.minors(), fallback));
    }
    rules.addAll(anyMinor);
    return rules;
  }

  /** Rules for one cell wherever {@code fallback} would answer otherwise. */
  private static List<DeviceRule> corrections(
      Row row, Cell cell, DeviceRule.Range minors, List<DeviceRule> fallback) {
    // A device that the program names is worth a line even if it gets the default answer.
    boolean oneDevice = row.majors().low() == row.majors().high() && minors.low() == minors.high();
    List<List<DeviceRule>> byType = new ArrayList<>();
    for (int type = 0; type < 2; type++) {
      boolean[] answers = new boolean[WAYS.length];
      boolean[] wrong = new boolean[WAYS.length];
      for (int way = 0; way < WAYS.length; way++) {
        int lane = type * WAYS.length + way;
        Run run = cell.runs().get(lane);
        answers[way] = run.allowed();
        if (oneDevice && !run.endsLike(row.last().runs().get(lane))) {
          wrong[way] = true;
        } else {
          Optional<DeviceRule> deciding =
              DeviceRule.deciding(
                  fallback, TYPES.charAt(type), row.majors().low(), cell.minors().low(), WAYS[way]);
          wrong[way] = deciding.isEmpty() || deciding.get().allow() != run.allowed();
        }
      }
      byType.add(lines(answers, wrong, row.majors(), minors));
    }
    if (byType.get(0).equals(byType.get(1))) {
      return byType.get(0);
    }
    List<DeviceRule> typed = new ArrayList<>();
    for (int type = 0; type < 2; type++) {
      for (DeviceRule rule : byType.get(type)) {
        typed.add(
            new DeviceRule(
                rule.allow(), TYPES.charAt(type), rule.major(), rule.minor(), rule.access()));
      }
    }
    return typed;
  }

  /** Both arrays are by {@link #WAYS}. */
  private static List<DeviceRule> lines(
      boolean[] answers, boolean[] wrong, DeviceRule.Range majors, DeviceRule.Range minors) {
    List<DeviceRule> lines = new ArrayList<>();
    for (int i = 0; i < WAYS.length; i++) {
      Access way = WAYS[i];
      // An rw line also matches r alone and w alone, so they get a line first if they differ.
      boolean underRw = wrong[BOTH] && (way == Access.READ || way == Access.WRITE);
      if (underRw ? answers[i] == answers[BOTH] : !wrong[i]) {
        continue;
      }
      int last = lines.size() - 1;
      boolean joins = way == Access.MKNOD && last >= 0 && lines.get(last).allow() == answers[i];
      lines.add(
          new DeviceRule(
              answers[i],
              'a',
              majors,
              minors,
              way.bits() | (joins ? lines.remove(last).access() : 0)));
    }
    return lines;
  }
}
