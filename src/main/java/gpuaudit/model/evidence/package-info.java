/** What was seen, as immutable records. A saved report holds these as JSON. */
@NullMarked
package gpuaudit.model.evidence;

import org.jspecify.annotations.NullMarked;
