/** Drains and resumes the node, and submits canary jobs to it. */
@NullMarked
package gpuaudit.scheduler.slurm.control;

import org.jspecify.annotations.NullMarked;
