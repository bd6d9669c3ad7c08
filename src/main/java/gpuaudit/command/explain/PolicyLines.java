package gpuaudit.command.explain;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.Policies;
import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.DeviceRule;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Policy;
import gpuaudit.model.evidence.Program;
import gpuaudit.node.bpf.Disassembler;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A device policy, level by level. A program's rules are shown once, however often it applies. */
final class PolicyLines {
  /** Of a longer program, only the rules that decide for the GPUs in question are shown. */
  private static final int FEW_RULES = 12;

  private final NodeReach facts;
  private final boolean disassemble;
  private final Brevity brevity;
  private final Set<List<Object>> printed = new HashSet<>();

  PolicyLines(NodeReach facts, boolean disassemble, Brevity brevity) {
    this.facts = facts;
    this.disassemble = disassemble;
    this.brevity = brevity;
  }

  List<String> of(Policy policy, List<Gpu> inQuestion) {
    if (policy.problem() != null) {
      return List.of(policy.path() + " can't be read: " + policy.problem());
    }
    List<String> lines = new ArrayList<>();
    String above = "";
    for (Policy.Level level : policy.levels()) {
      String name =
          above.length() > 1 && level.path().startsWith(above)
              ? "..." + level.path().substring(above.length())
              : level.path();
      above = level.path();
      if (policy.version() == 1) {
        boolean own = level.path().equals(policy.path());
        lines.add(name + (own ? "  (the kernel consults only this list)" : ""));
        lines.addAll(list(level.devicesList(), own ? 2 * FEW_RULES : 3));
      } else {
        lines.add(name + (level.programs().isEmpty() ? "  (no program)" : ""));
        level.programs().forEach(attached -> lines.addAll(program(attached, inQuestion)));
      }
    }
    if (Policies.hidesDenials(policy)) {
      lines.add("A list that reads \"a *:* rwm\" hides its denials, so only the probe can tell.");
    } else if (policy.effective().size() > 1) {
      lines.add("Every program that applies must allow an access.");
    }
    return lines;
  }

  private List<String> list(List<DeviceRule> rules, int most) {
    if (rules.isEmpty()) {
      return List.of("    (empty: it denies everything)");
    }
    List<String> lines = new ArrayList<>();
    brevity.some(rules, most).forEach(rule -> lines.add("    " + rule.pattern()));
    if (lines.size() < rules.size()) {
      lines.add("    (and " + (rules.size() - lines.size()) + " more)");
    }
    return lines;
  }

  private List<String> program(Policy.Attachment attached, List<Gpu> inQuestion) {
    List<String> lines = new ArrayList<>();
    lines.add(
        "    "
            + facts.policies().title(attached)
            + ", flags "
            + attached.flags()
            + (attached.effective() ? ", applies" : ", replaced by one below"));
    Program program = facts.evidence().program(attached.program()).orElseThrow();
    List<DeviceRule> rules = rulesFor(inQuestion, program.rules());
    if (!printed.add(List.of(program.key(), rules))) {
      lines.add("      (the same rules as shown before)");
      return lines;
    }
    rules.forEach(rule -> lines.add("      " + rule + deviceName(rule)));
    if (rules.size() < program.rules().size()) {
      lines.add(
          "      (and "
              + Words.count(program.rules().size() - rules.size(), "rule")
              + " for other devices)");
    }
    if (program.problem() != null) {
      lines.add("      (no rules can be shown: " + program.problem() + ")");
    }
    if (disassemble) {
      Disassembler.lines(program.code()).forEach(line -> lines.add("      " + line));
    }
    return lines;
  }

  private List<DeviceRule> rulesFor(List<Gpu> inQuestion, List<DeviceRule> rules) {
    if (inQuestion.containsAll(facts.gpus())) {
      if (brevity.isVerbose() || rules.size() <= FEW_RULES) {
        return rules;
      }
      brevity.leftSomethingOut();
    }
    Set<DeviceRule> deciding =
        inQuestion.stream()
            .flatMap(gpu -> Stream.of(gpu.allNodes(), gpu.sideDoors(), gpu.sharedNodes()))
            .flatMap(List::stream)
            .flatMap(path -> facts.evidence().inventory().node(path).stream())
            .flatMap(
                node ->
                    Access.OPENS.stream()
                        .flatMap(
                            way ->
                                DeviceRule.deciding(rules, 'c', node.major(), node.minor(), way)
                                    .stream()))
            .collect(Collectors.toSet());
    return rules.stream().filter(deciding::contains).toList();
  }

  private String deviceName(DeviceRule rule) {
    return facts.evidence().inventory().nodes().stream()
        .filter(node -> rule.pattern().startsWith(node.numbers() + " "))
        .findFirst()
        .map(node -> " ".repeat(Math.max(2, 26 - rule.toString().length())) + node.path())
        .orElse("");
  }
}
