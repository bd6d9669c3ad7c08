/** Has the host probe places, and search for open GPUs. */
@NullMarked
package gpuaudit.collect.probe;

import org.jspecify.annotations.NullMarked;
