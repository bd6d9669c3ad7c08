/** Slurm: its jobs, their allocations, and what its settings would let through. */
@NullMarked
package gpuaudit.collect.scheduler.slurm;

import org.jspecify.annotations.NullMarked;
