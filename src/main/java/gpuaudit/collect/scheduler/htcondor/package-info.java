/** HTCondor: its slots, the GPUs assigned to them, and whether it hides the rest. */
@NullMarked
package gpuaudit.collect.scheduler.htcondor;

import org.jspecify.annotations.NullMarked;
