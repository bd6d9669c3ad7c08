package gpuaudit.model.snapshot;

import java.util.Set;

/**
 * How the search for open GPUs treats the node's processes, by thread id.
 *
 * @param watched those that are a finding by having a GPU open, and whose /dev matters
 * @param own gpu-audit's, which are not searched
 */
public record Threads(Set<Integer> watched, Set<Integer> own) {}
