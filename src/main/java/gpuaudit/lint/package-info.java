/** Checks configuration files before any node has them, and writes the patch that mends them. */
@NullMarked
package gpuaudit.lint;

import org.jspecify.annotations.NullMarked;
