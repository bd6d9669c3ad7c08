package gpuaudit.snapshot;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Which processes have which nodes open. The kernel checks a policy only at open(), so a descriptor
 * outlives every rule.
 *
 * @param byThread node paths, by the thread id that was asked about
 * @param failure why the answer is not whole, if it isn't
 */
public record OpenNodes(Map<Integer, List<String>> byThread, @Nullable String failure) {}
