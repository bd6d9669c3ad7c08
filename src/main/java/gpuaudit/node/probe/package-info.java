/** Has the host probe places, and search for open GPUs. */
@NullMarked
package gpuaudit.node.probe;

import org.jspecify.annotations.NullMarked;
