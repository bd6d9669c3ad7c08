package gpuaudit.findings;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the admin has configured for this node. */
public record Settings(
    @Nullable Expected expected,
    Exempt exempt,
    Map<Rule, Severity> severities,
    List<Waiver> waivers) {
  public static final Settings DEFAULT =
      new Settings(null, new Exempt(List.of(), List.of(), List.of()), Map.of(), List.of());

  /** How many GPUs and MIG instances the node should have. Null leaves a count unchecked. */
  public record Expected(@Nullable Integer gpus, @Nullable Integer mig, String source) {}

  /** Staff and services whose processes outside jobs are never findings. */
  public record Exempt(List<String> users, List<String> groups, List<String> cgroups) {}

  public boolean expectsNoGpu() {
    return expected != null && Objects.equals(expected.gpus(), 0);
  }

  public Settings exempting(List<String> users, List<String> groups) {
    Exempt more =
        new Exempt(
            Stream.concat(exempt.users().stream(), users.stream()).toList(),
            Stream.concat(exempt.groups().stream(), groups.stream()).toList(),
            exempt.cgroups());
    return new Settings(expected, more, severities, waivers);
  }
}
