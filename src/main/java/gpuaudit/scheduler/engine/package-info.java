/** Docker and Podman, with no scheduler above them. */
@NullMarked
package gpuaudit.scheduler.engine;

import org.jspecify.annotations.NullMarked;
