/** Scans a node and saves it as a bundle, with its names replaced if the admin asks. */
@NullMarked
package gpuaudit.command.capture;

import org.jspecify.annotations.NullMarked;
