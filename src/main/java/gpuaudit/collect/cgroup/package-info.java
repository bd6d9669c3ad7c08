/**
 * Reads the live hierarchies: each cgroup's device policy, and whether a probe may safely enter it.
 */
@NullMarked
package gpuaudit.collect.cgroup;

import org.jspecify.annotations.NullMarked;
