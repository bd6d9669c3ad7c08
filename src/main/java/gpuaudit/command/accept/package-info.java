/** The acceptance test: real canary jobs, each audited by a scan. */
@NullMarked
package gpuaudit.command.accept;

import org.jspecify.annotations.NullMarked;
