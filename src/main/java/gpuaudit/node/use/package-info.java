/** Asks the GPUs' drivers which of the processes that have a GPU open compute on it. */
@NullMarked
package gpuaudit.node.use;

import org.jspecify.annotations.NullMarked;
