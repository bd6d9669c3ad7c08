/** What Kubernetes, Docker and Podman have in common: containers, and what lets one leak. */
@NullMarked
package gpuaudit.scheduler.container;

import org.jspecify.annotations.NullMarked;
