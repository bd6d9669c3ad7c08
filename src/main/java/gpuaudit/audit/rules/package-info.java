/** Evidence in, findings out. Pure: nothing here does I/O or knows a scheduler. */
@NullMarked
package gpuaudit.audit.rules;

import org.jspecify.annotations.NullMarked;
