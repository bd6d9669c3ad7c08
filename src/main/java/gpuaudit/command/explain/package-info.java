/** Retraces a verdict from the evidence. */
@NullMarked
package gpuaudit.command.explain;

import org.jspecify.annotations.NullMarked;
