/**
 * Reads the live hierarchies: each cgroup's device policy, and whether a probe may safely enter it.
 */
@NullMarked
package gpuaudit.node.cgroup;

import org.jspecify.annotations.NullMarked;
