/** OpenPBS with its cgroups hook. */
@NullMarked
package gpuaudit.scheduler.pbs;

import org.jspecify.annotations.NullMarked;
