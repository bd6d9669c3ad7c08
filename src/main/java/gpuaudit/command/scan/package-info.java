/** The audit, for a person at a terminal. */
@NullMarked
package gpuaudit.command.scan;

import org.jspecify.annotations.NullMarked;
