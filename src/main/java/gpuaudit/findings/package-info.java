/** What was concluded, as immutable records, and the settings that rank it. */
@NullMarked
package gpuaudit.findings;

import org.jspecify.annotations.NullMarked;
