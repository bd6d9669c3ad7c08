/** The kubelet's pods, and what its device plugins and DRA drivers gave each. */
@NullMarked
package gpuaudit.scheduler.kubernetes;

import org.jspecify.annotations.NullMarked;
