/** OpenPBS with its cgroups hook. */
@NullMarked
package gpuaudit.collect.scheduler.pbs;

import org.jspecify.annotations.NullMarked;
