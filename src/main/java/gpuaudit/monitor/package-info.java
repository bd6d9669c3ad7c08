/** The scan as it runs unattended, for {@code check}. */
@NullMarked
package gpuaudit.monitor;

import org.jspecify.annotations.NullMarked;
