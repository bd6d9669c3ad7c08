/** The acceptance test: real canary jobs, each audited by a scan. */
@NullMarked
package gpuaudit.accept;

import org.jspecify.annotations.NullMarked;
