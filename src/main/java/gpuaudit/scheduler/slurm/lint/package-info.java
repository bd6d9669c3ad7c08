/** Judges every node of a Slurm configuration, with no node at hand. */
@NullMarked
package gpuaudit.scheduler.slurm.lint;

import org.jspecify.annotations.NullMarked;
