/** Grid Engine and its descendants. Their jobs have an extra group id, and often no cgroup. */
@NullMarked
package gpuaudit.scheduler.gridengine;

import org.jspecify.annotations.NullMarked;
