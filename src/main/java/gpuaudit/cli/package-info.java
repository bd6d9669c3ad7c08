/** A class per command: flags in, exit code out. */
@NullMarked
package gpuaudit.cli;

import org.jspecify.annotations.NullMarked;
