/** Evidence in, findings out. Pure: nothing here does I/O or knows a scheduler. */
@NullMarked
package gpuaudit.rules;

import org.jspecify.annotations.NullMarked;
