/** Finds Slurm's jobs on this node, and asks the controller what each was given. */
@NullMarked
package gpuaudit.scheduler.slurm.jobs;

import org.jspecify.annotations.NullMarked;
