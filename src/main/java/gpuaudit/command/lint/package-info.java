/** Checks configuration files before any node has them, and writes the patch that mends them. */
@NullMarked
package gpuaudit.command.lint;

import org.jspecify.annotations.NullMarked;
