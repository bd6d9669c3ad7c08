/** Reads Slurm's files as slurmd does, and works out its list of GPUs. */
@NullMarked
package gpuaudit.scheduler.slurm.conf;

import org.jspecify.annotations.NullMarked;
