package gpuaudit.reach;

import gpuaudit.evidence.Access;
import gpuaudit.evidence.DeviceNode;
import gpuaudit.evidence.DeviceRule;
import gpuaudit.evidence.Evidence;
import gpuaudit.evidence.Policy;
import gpuaudit.evidence.Program;
import gpuaudit.reach.bpf.Interpreter;
import gpuaudit.reach.bpf.Undecidable;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Evaluates device policies, and says which rule decided. */
public final class Policies {
  private static final List<DeviceRule> ALLOW_ALL = List.of(DeviceRule.parse("a *:* rwm"));

  /** An access is three bits. */
  private static final int WAYS = 8;

  /** A program and what it has answered. Many places are under the same one. */
  private record Runs(
      Interpreter program, IdentityHashMap<DeviceNode, @Nullable Answer[]> answers) {
    Answer answer(DeviceNode node, Access way) {
      @Nullable Answer[] known = answers.get(node);
      if (known == null) {
        known = new Answer[WAYS];
        answers.put(node, known);
      }
      Answer answer = known[way.bits()];
      if (answer == null) {
        try {
          answer = Answer.of(program.allows('c', node.major(), node.minor(), way));
        } catch (Undecidable e) {
          answer = Answer.UNKNOWN;
        }
        known[way.bits()] = answer;
      }
      return answer;
    }
  }

  private final Evidence evidence;
  private final Map<String, Runs> programs = new HashMap<>();

  private final IdentityHashMap<Policy, Runs[]> effective = new IdentityHashMap<>();

  Policies(Evidence evidence) {
    this.evidence = evidence;
  }

  /** A v1 cgroup that allows by default reads "a *:* rwm" whatever it denies. */
  public static boolean hidesDenials(Policy policy) {
    return policy.version() == 1 && policy.devicesList().equals(ALLOW_ALL);
  }

  Answer answer(Policy policy, DeviceNode node, Access way) {
    if (policy.problem() != null || hidesDenials(policy)) {
      return Answer.UNKNOWN;
    }
    if (policy.version() == 1) {
      return Answer.of(rule(policy.devicesList(), node, way).isPresent());
    }
    Answer all = Answer.ALLOW;
    Runs[] inForce = effective.get(policy);
    if (inForce == null) {
      inForce = policy.effective().stream().map(this::runs).toArray(Runs[]::new);
      effective.put(policy, inForce);
    }
    for (Runs runs : inForce) {
      all = all.and(runs.answer(node, way));
    }
    return all;
  }

  private Runs runs(Policy.Attachment attached) {
    return programs.computeIfAbsent(
        attached.program(),
        key ->
            new Runs(
                evidence
                    .program(key)
                    .map(program -> new Interpreter(program.code(), program.maps()))
                    .orElseGet(() -> new Interpreter("")),
                new IdentityHashMap<>()));
  }

  /** The line or the program behind {@link #answer}, in words. */
  List<String> why(Policy policy, DeviceNode node, Access way) {
    if (policy.problem() != null) {
      return List.of("the v" + policy.version() + " policy can't be read: " + policy.problem());
    }
    if (hidesDenials(policy)) {
      return List.of("devices.list reads \"a *:* rwm\", which shows no denials");
    }
    if (policy.version() == 1) {
      return List.of(
          rule(policy.devicesList(), node, way)
              .map(rule -> "devices.list has \"" + rule.pattern() + "\"")
              .orElse("no line of devices.list allows " + way.letters()));
    }
    Answer overall = answer(policy, node, way);
    List<String> reasons = new ArrayList<>();
    for (Policy.Level level : policy.levels()) {
      for (Policy.Attachment attached : level.programs()) {
        if (attached.effective() && runs(attached).answer(node, way) == overall) {
          reasons.add(
              title(attached)
                  + " on "
                  + level.path()
                  + ": "
                  + decision(attached, node, way, overall));
        }
      }
    }
    return reasons.isEmpty()
        ? List.of("no program applies to the cgroup, so every device is allowed")
        : reasons;
  }

  /** "program 731 (Slurm_Cgroup_v2)". */
  public String title(Policy.Attachment attached) {
    String name = evidence.program(attached.program()).map(Program::name).orElse("");
    return "program " + attached.id() + (name.isEmpty() ? "" : " (" + name + ")");
  }

  private String decision(Policy.Attachment attached, DeviceNode node, Access way, Answer answer) {
    Optional<Program> program = evidence.program(attached.program());
    return program
        .flatMap(found -> rule(found.rules(), node, way))
        .map(DeviceRule::toString)
        .orElseGet(
            () ->
                answer == Answer.UNKNOWN
                    ? "unknown, since " + program.map(Program::problem).orElse("it is missing")
                    : Words.kebab(answer) + " " + node.numbers() + " " + way.letters());
  }

  private static Optional<DeviceRule> rule(List<DeviceRule> rules, DeviceNode node, Access way) {
    return DeviceRule.deciding(rules, 'c', node.major(), node.minor(), way);
  }
}
