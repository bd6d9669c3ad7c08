package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.DeviceRule;
import gpuaudit.node.bpf.Decompiler;
import gpuaudit.node.bpf.Disassembler;
import gpuaudit.node.bpf.Interpreter;
import gpuaudit.node.bpf.RandomProgram;
import gpuaudit.node.bpf.Undecidable;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/**
 * Random programs go into the kernel; our reading of what it dumps must match real open() calls.
 */
class KernelAgreementIT {
  private int cgroups;

  @Test
  void theInterpreterAndTheRulesAgreeWithTheKernel() throws Undecidable {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      makeNodes(lab);
      for (long seed : new Random(20261225).longs(250).toArray()) {
        Loaded loaded = load(lab, RandomProgram.hex(seed, false));
        assertTheInterpreterAgrees(loaded);
        assertTheRulesAgree(loaded);
      }
    }
  }

  @Test
  void theInterpreterAlsoAgreesOnArithmetic() throws Undecidable {
    int compared = 0;
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      makeNodes(lab);
      for (long seed : new Random(20261226).longs(150).toArray()) {
        Loaded loaded = load(lab, RandomProgram.hex(seed, true));
        // A verifier may rewrite a division into instructions of its own. "Unknown" is right then.
        if (Disassembler.lines(loaded.dumped()).stream()
            .noneMatch(line -> line.contains("(opcode"))) {
          assertTheInterpreterAgrees(loaded);
          compared++;
        }
      }
    }
    assertThat(compared).isGreaterThanOrEqualTo(75);
  }

  private static void assertTheInterpreterAgrees(Loaded loaded) throws Undecidable {
    for (Opening opening : loaded.openings()) {
      assertThat(opening.interpreted(loaded.dumped()))
          .as("%s under %s", opening, loaded.dumped())
          .isEqualTo(opening.allowed());
    }
  }

  private static void assertTheRulesAgree(Loaded loaded) throws Undecidable {
    List<DeviceRule> rules =
        Decompiler.rules(loaded.dumped(), null).stream()
            .map(rule -> DeviceRule.parse(rule.toString()))
            .toList();
    for (Opening opening : loaded.openings()) {
      assertThat(
              DeviceRule.deciding(
                      rules, opening.type(), opening.major(), opening.minor(), opening.way())
                  .orElseThrow()
                  .allow())
          .as("%s under %s", opening, rules)
          .isEqualTo(opening.allowed());
    }
  }

  private static void makeNodes(Lab lab) {
    // These majors are reserved or unassigned, so no driver is behind the nodes.
    lab.sh(
        "mkdir /dev/try; for t in c b; do for major in %s; do for minor in %s; do mknod /dev/try/$t-$major-$minor $t $major $minor; done; done; done"
            .formatted(words(RandomProgram.MAJORS), words(RandomProgram.MINORS)));
  }

  private record Opening(char type, int major, int minor, Access way, boolean allowed) {
    boolean interpreted(String code) throws Undecidable {
      return new Interpreter(code, null).allows(type, major, minor, way);
    }
  }

  private record Loaded(String dumped, List<Opening> openings) {}

  private Loaded load(Lab lab, String program) {
    List<String> lines =
        lab.sh(
                """
                dir=$CGROUPS/%d; mkdir $dir
                echo %s | /opt/gpu-audit/libexec/gpu-audit-stage attach $dir random 0
                printf 'cgroup\\t%%s\\n' $dir | /opt/gpu-audit/libexec/gpu-audit-probe programs | head -1 | cut -f6
                echo $$ >$dir/cgroup.procs; /lab/try-open /dev/try/*
                """
                    .formatted(cgroups++, program))
            .lines()
            .toList();
    List<Opening> openings = new ArrayList<>();
    for (String line : lines.subList(1, lines.size())) {
      String[] fields = line.substring("/dev/try/".length()).split("[- ]");
      for (int way = 0; way < 3; way++) {
        assertThat(fields[3 + way]).as("EPERM or ENXIO").isIn("1", "6");
        openings.add(
            new Opening(
                fields[0].charAt(0),
                Integer.parseInt(fields[1]),
                Integer.parseInt(fields[2]),
                Access.OPENS.get(way),
                fields[3 + way].equals("6")));
      }
    }
    assertThat(openings).hasSize(2 * 3 * RandomProgram.MAJORS.size() * RandomProgram.MINORS.size());
    return new Loaded(lines.get(0), openings);
  }

  private static String words(List<Integer> numbers) {
    return numbers.stream().map(String::valueOf).collect(Collectors.joining(" "));
  }
}
