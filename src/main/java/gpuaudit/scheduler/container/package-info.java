/** Docker, Podman and Kubernetes. */
@NullMarked
package gpuaudit.scheduler.container;

import org.jspecify.annotations.NullMarked;
