/** The scan as it runs unattended, for {@code check} and {@code watch}. */
@NullMarked
package gpuaudit.command.monitor;

import org.jspecify.annotations.NullMarked;
