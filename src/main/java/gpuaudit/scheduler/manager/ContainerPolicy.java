package gpuaudit.scheduler.manager;

import gpuaudit.host.Budget;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.DeviceRule;
import gpuaudit.model.evidence.Policy;
import gpuaudit.model.evidence.Program;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.node.cgroup.PolicyReader;
import gpuaudit.scheduler.NodeView;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The device rules that a container runs under, read when first wanted. Its config may have changed
 * since it started, or be a file that nothing names any more.
 */
final class ContainerPolicy {
  private final Proc init;
  private final NodeView view;
  private @Nullable List<List<DeviceRule>> lists;

  ContainerPolicy(Proc init, NodeView view) {
    this.init = init;
    this.view = view;
  }

  /** Whether a rule allows the node by its minor. */
  boolean names(DeviceNode node) {
    return lists().stream()
        .flatMap(List::stream)
        .anyMatch(
            rule ->
                rule.allow()
                    && !rule.minor().contains(DeviceRule.Range.ANY.high())
                    && allows(List.of(rule), node));
  }

  boolean isV1() {
    return view.mounts().top(1).isPresent();
  }

  /** The rules of each policy that refuses the node. */
  List<DeviceRule> refusing(DeviceNode node) {
    return lists().stream().filter(rules -> !allows(rules, node)).flatMap(List::stream).toList();
  }

  private static boolean allows(List<DeviceRule> rules, DeviceNode node) {
    return DeviceRule.deciding(rules, 'c', node.major(), node.minor(), node.neededAccess())
        .filter(DeviceRule::allow)
        .isPresent();
  }

  private List<List<DeviceRule>> lists() {
    if (lists == null) {
      lists = new ArrayList<>();
      Cgroups cgroups = view.mounts().deciding(init);
      if (cgroups != null) {
        PolicyReader reader =
            new PolicyReader(
                view.host(), view.mounts(), List.of(cgroups), Budget.PROGRAMS.of(view.deadline()));
        reader.policiesOf(cgroups).stream().map(Policy::devicesList).forEach(lists::add);
        reader.programsWithRules(view.deadline()).stream().map(Program::rules).forEach(lists::add);
      }
    }
    return lists;
  }
}
