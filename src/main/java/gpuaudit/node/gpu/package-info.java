/**
 * The inventory, from the hardware and the driver. Never from a scheduler: the GPUs it doesn't know
 * are the ones that leak.
 */
@NullMarked
package gpuaudit.node.gpu;

import org.jspecify.annotations.NullMarked;
