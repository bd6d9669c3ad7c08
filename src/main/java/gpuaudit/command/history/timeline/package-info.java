/** Answers a question from one node's history. */
@NullMarked
package gpuaudit.command.history.timeline;

import org.jspecify.annotations.NullMarked;
