/** Immutable records: what was seen, what was concluded, and what the admin has set. */
@NullMarked
package gpuaudit.model;

import org.jspecify.annotations.NullMarked;
