/** Reads cgroup v2 device programs: runs them, and turns them back into rules. Pure. */
@NullMarked
package gpuaudit.node.bpf;

import org.jspecify.annotations.NullMarked;
