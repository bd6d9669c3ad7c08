/** Reads cgroup v2 device programs: runs them, and turns them back into rules. Pure. */
@NullMarked
package gpuaudit.reach.bpf;

import org.jspecify.annotations.NullMarked;
