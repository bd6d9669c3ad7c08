/** The acceptance test: real canary jobs, each audited by a scan. */
@NullMarked
package gpuaudit.audit.accept;

import org.jspecify.annotations.NullMarked;
