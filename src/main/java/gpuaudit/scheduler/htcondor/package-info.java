/** HTCondor: its slots, the GPUs assigned to them, and whether it hides the rest. */
@NullMarked
package gpuaudit.scheduler.htcondor;

import org.jspecify.annotations.NullMarked;
