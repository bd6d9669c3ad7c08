/** Reports that were saved as files. */
@NullMarked
package gpuaudit.command.saved;

import org.jspecify.annotations.NullMarked;
