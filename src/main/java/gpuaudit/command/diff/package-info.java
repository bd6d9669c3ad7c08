/** What changed between two reports of a node or a fleet. */
@NullMarked
package gpuaudit.command.diff;

import org.jspecify.annotations.NullMarked;
