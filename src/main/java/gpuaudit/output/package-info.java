/** The formats of a report, and the pieces that every command prints with. */
@NullMarked
package gpuaudit.output;

import org.jspecify.annotations.NullMarked;
