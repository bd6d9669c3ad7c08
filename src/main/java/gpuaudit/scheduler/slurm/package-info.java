/** Slurm: its jobs, their allocations, and what its settings would let through. */
@NullMarked
package gpuaudit.scheduler.slurm;

import org.jspecify.annotations.NullMarked;
