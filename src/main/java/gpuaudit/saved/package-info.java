/** Reports that were saved as files. */
@NullMarked
package gpuaudit.saved;

import org.jspecify.annotations.NullMarked;
