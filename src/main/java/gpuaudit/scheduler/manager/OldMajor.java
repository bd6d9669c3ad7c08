package gpuaudit.scheduler.manager;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.DeviceRule;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Manager;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.text.Words;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Finds a container that is refused a node because its rules have the major that the driver had
 * before. The kernel picks some majors anew at each load.
 *
 * @param given the host's nodes that root put in its /dev
 */
record OldMajor(
    ContainerPolicy policy, ContainerDev dev, List<DeviceNode> given, Manager.Setup setup) {

  Optional<Diagnosis> diagnosis(JobId job, Supplier<Optional<ContainerConfig>> config) {
    List<DeviceNode> refused =
        given.stream()
            .filter(node -> isDynamic(node.major()) && !oldRules(node).isEmpty())
            .toList();
    if (refused.isEmpty()) {
      return Optional.empty();
    }
    List<DeviceRule> old =
        refused.stream().flatMap(node -> oldRules(node).stream()).distinct().toList();
    DeviceNode first = refused.get(0);
    boolean staleNode =
        dev.nodes().stream().anyMatch(own -> refused.stream().anyMatch(own::isStale));
    String message =
        "Its policy allows %s, but %s now has the major %s."
            .formatted(quoted(old.stream().map(DeviceRule::pattern)), first.path(), first.major());
    String fix =
        Words.sentences(
            edit(old, refused, config.get()),
            staleNode ? "Bind the host's node into it, in place of the old one." : "",
            "Then restart the container.",
            "The major can change each time that the driver is loaded.");
    return Optional.of(
        Diagnosis.of(job.scheduler(), Cause.OLD_MAJOR_ALLOWED)
            .jobs(List.of(job))
            .saying(message, fix)
            .explaining(Symptom.LOCKED_OUT));
  }

  /** The kernel hands these out from the top of two ranges. */
  private static boolean isDynamic(long major) {
    return (major >= 234 && major <= 254) || (major >= 384 && major <= 511);
  }

  /** Rules that would allow the node but for its major, and that no other node there needs. */
  private List<DeviceRule> oldRules(DeviceNode node) {
    return policy.refusing(node).stream()
        .filter(rule -> rule.allow() && rule.type() == 'c' && rule.minor().contains(node.minor()))
        .filter(rule -> rule.major().low() == rule.major().high() && isDynamic(rule.major().low()))
        .filter(rule -> dev.nodes().stream().noneMatch(own -> needs(own, rule)))
        .toList();
  }

  private boolean needs(ContainerDev.Node own, DeviceRule rule) {
    return rule.major().contains(own.major()) && given.stream().noneMatch(own::isStale);
  }

  private String edit(
      List<DeviceRule> old, List<DeviceNode> refused, Optional<ContainerConfig> config) {
    String allow = setup.allow();
    if (allow == null) {
      return "Allow " + Words.list(refused.stream().map(DeviceNode::path).toList()) + " by name.";
    }
    Stream<String> rules = refused.stream().map(OldMajor::rule).distinct();
    List<Integer> numbers =
        config.stream()
            .flatMap(
                file -> old.stream().flatMap(rule -> file.allowing(rule.major().low()).stream()))
            .distinct()
            .toList();
    if (numbers.isEmpty()) {
      String form = policy.isV1() ? allow.replace("cgroup2", "cgroup") : allow;
      return "See that its config has %s in place of %s."
          .formatted(
              quoted(rules.map(rule -> form.replace("%s", rule))),
              quoted(old.stream().map(rule -> form.replace("%s", rule.pattern()))));
    }
    ContainerConfig file = config.orElseThrow();
    String key = file.line(numbers.get(0)).replaceFirst("c\\s+\\d.*", "");
    return "In %s, replace %s %s, %s, with %s."
        .formatted(
            file.file(),
            Words.plural(numbers.size(), "line"),
            Words.list(numbers),
            quoted(numbers.stream().map(file::line)),
            quoted(rules.map(rule -> key + rule)));
  }

  /** A shared node's driver has only shared nodes. Any other major also has other jobs' GPUs. */
  private static String rule(DeviceNode node) {
    return "c %s:%s rwm"
        .formatted(node.major(), node.role() == DeviceNode.Role.SHARED ? "*" : node.minor());
  }

  private static String quoted(Stream<String> lines) {
    return Words.list(lines.map(line -> "`" + line + "`").toList());
  }
}
