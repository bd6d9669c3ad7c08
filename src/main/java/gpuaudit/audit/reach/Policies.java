package gpuaudit.audit.reach;

import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.DeviceRule;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Policy;
import gpuaudit.model.evidence.Program;
import gpuaudit.node.bpf.ProgramAnswers;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Evaluates device policies, and says which rule decided. */
public final class Policies {
  private static final List<DeviceRule> ALLOW_ALL = List.of(DeviceRule.parse("a *:* rwm"));

  private final Evidence evidence;

  /** By key. Many places are under the same program. */
  private final Map<String, ProgramAnswers> programs;

  private final IdentityHashMap<Policy, ProgramAnswers[]> effective = new IdentityHashMap<>();

  /** A program that is not in {@code answered} is run when it is first asked about. */
  Policies(Evidence evidence, Map<String, ProgramAnswers> answered) {
    this.evidence = evidence;
    programs = new HashMap<>(answered);
  }

  /** A v1 cgroup that allows by default reads "a *:* rwm" whatever it denies. */
  public static boolean hidesDenials(Policy policy) {
    return policy.version() == 1 && policy.devicesList().equals(ALLOW_ALL);
  }

  Decision answer(Policy policy, DeviceNode node, Access way) {
    if (policy.problem() != null || hidesDenials(policy)) {
      return Decision.UNKNOWN;
    }
    if (policy.version() == 1) {
      return Decision.of(rule(policy.devicesList(), node, way).isPresent());
    }
    Decision all = Decision.ALLOW;
    ProgramAnswers[] inForce = effective.get(policy);
    if (inForce == null) {
      inForce = policy.effective().stream().map(this::answers).toArray(ProgramAnswers[]::new);
      effective.put(policy, inForce);
    }
    for (ProgramAnswers program : inForce) {
      all = all.and(answer(program, node, way));
    }
    return all;
  }

  private static Decision answer(ProgramAnswers program, DeviceNode node, Access way) {
    Optional<Boolean> allows = program.allows(node, way);
    return allows.isEmpty() ? Decision.UNKNOWN : Decision.of(allows.get());
  }

  private ProgramAnswers answers(Policy.Attachment attached) {
    return programs.computeIfAbsent(
        attached.program(),
        key ->
            new ProgramAnswers(
                evidence.program(key).orElseGet(() -> new Program(key, "", "", List.of(), null)),
                evidence.inventory().nodes()));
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
    Decision overall = answer(policy, node, way);
    List<String> reasons = new ArrayList<>();
    for (Policy.Level level : policy.levels()) {
      for (Policy.Attachment attached : level.programs()) {
        if (attached.effective() && answer(answers(attached), node, way) == overall) {
          reasons.add(
              "%s on %s: %s"
                  .formatted(
                      title(attached), level.path(), decision(attached, node, way, overall)));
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

  private String decision(
      Policy.Attachment attached, DeviceNode node, Access way, Decision answer) {
    Optional<Program> program = evidence.program(attached.program());
    return program
        .flatMap(found -> rule(found.rules(), node, way))
        .map(DeviceRule::toString)
        .orElseGet(
            () ->
                answer == Decision.UNKNOWN
                    ? "unknown, since " + program.map(Program::problem).orElse("it is missing")
                    : Words.kebab(answer) + " " + node.numbers() + " " + way.letters());
  }

  private static Optional<DeviceRule> rule(List<DeviceRule> rules, DeviceNode node, Access way) {
    return DeviceRule.deciding(rules, 'c', node.major(), node.minor(), way);
  }
}
