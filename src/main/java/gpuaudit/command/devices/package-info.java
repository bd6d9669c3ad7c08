/** The inventory, with every name that each GPU has. */
@NullMarked
package gpuaudit.command.devices;

import org.jspecify.annotations.NullMarked;
