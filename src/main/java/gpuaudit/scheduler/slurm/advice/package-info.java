/** Says which of Slurm's settings let a job leak, and how to mend them. Pure. */
@NullMarked
package gpuaudit.scheduler.slurm.advice;

import org.jspecify.annotations.NullMarked;
