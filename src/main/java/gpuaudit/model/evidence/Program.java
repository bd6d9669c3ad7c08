package gpuaudit.model.evidence;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A cgroup v2 device program.
 *
 * @param key the kernel's tag, a hash of the code, so equal programs are kept once; with its id, if
 *     it uses maps
 * @param code the verifier's output in hexadecimal; empty if the kernel withheld it
 * @param rules what it does, first match first; empty if {@code problem} says why not, and in a
 *     scan that saves no evidence
 * @param maps the keys of the hash maps that it uses, in hexadecimal, by map id
 */
public record Program(
    String key,
    String name,
    String code,
    List<DeviceRule> rules,
    @Nullable String problem,
    @Nullable Map<String, List<String>> maps) {
  public Program(
      String key, String name, String code, List<DeviceRule> rules, @Nullable String problem) {
    this(key, name, code, rules, problem, null);
  }
}
