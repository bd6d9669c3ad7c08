/** The options and the output that commands share. */
@NullMarked
package gpuaudit.command.options;

import org.jspecify.annotations.NullMarked;
