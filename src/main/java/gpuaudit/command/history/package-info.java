/** What {@code check} and {@code watch} saw, kept on the node, and the questions put to it. */
@NullMarked
package gpuaudit.command.history;

import org.jspecify.annotations.NullMarked;
