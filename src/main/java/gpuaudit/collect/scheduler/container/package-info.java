/** Docker, Podman and Kubernetes. */
@NullMarked
package gpuaudit.collect.scheduler.container;

import org.jspecify.annotations.NullMarked;
