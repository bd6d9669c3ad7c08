package gpuaudit.evidence;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A cgroup v2 device program.
 *
 * @param key the kernel's tag, a hash of the code, so equal programs are kept once
 * @param code the verifier's output in hexadecimal; empty if the kernel withheld it
 * @param rules what it does, first match first; empty if {@code problem} says why not, and in a
 *     scan that saves no evidence
 */
public record Program(
    String key, String name, String code, List<DeviceRule> rules, @Nullable String problem) {}
