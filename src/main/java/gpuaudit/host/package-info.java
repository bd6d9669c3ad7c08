/** The one door to the audited node: files, processes, commands, the probe and the clock. */
@NullMarked
package gpuaudit.host;

import org.jspecify.annotations.NullMarked;
