/** The audit as a resident service, for {@code watch}. */
@NullMarked
package gpuaudit.command.watch;

import org.jspecify.annotations.NullMarked;
