package gpuaudit.audit.rules;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.finding.Finding;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * A node, and all that the rules should find on it.
 *
 * @param expected each finding as "RULE CAUSE WHO [GPUS]", where WHO is a job, a user or "node"
 */
record RuleCase(String name, TestNode node, List<String> expected) {
  static RuleCase finds(String name, TestNode node, String... expected) {
    return new RuleCase(name, node, List.of(expected));
  }

  static RuleCase quiet(String name, TestNode node) {
    return new RuleCase("quiet: " + name, node, List.of());
  }

  /** The node's only finding. */
  static Finding only(TestNode node) {
    List<Finding> findings = new Judge(node.evidence(), Map.of()).findings();
    assertThat(findings).hasSize(1);
    return findings.get(0);
  }

  void check() {
    List<Finding> findings = new Judge(node.evidence(), Map.of()).findings();
    assertThat(findings).map(this::brief).containsExactlyInAnyOrderElementsOf(expected);
    findings.forEach(finding -> assertThat(finding.rule().causes()).contains(finding.cause()));
  }

  private String brief(Finding finding) {
    String who = Objects.toString(finding.job(), Objects.toString(finding.user(), "node"));
    List<String> gpus =
        node.evidence().inventory().withIds(finding.gpus()).stream().map(Gpu::label).toList();
    return finding.rule() + " " + finding.cause() + " " + who + " " + gpus;
  }

  @Override
  public String toString() {
    return name;
  }
}
