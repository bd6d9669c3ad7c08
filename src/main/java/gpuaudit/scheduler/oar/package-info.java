/** OAR: jobs from their cgroups, and allocations from their resource files. */
@NullMarked
package gpuaudit.scheduler.oar;

import org.jspecify.annotations.NullMarked;
