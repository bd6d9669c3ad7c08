/** Puts the steps of a scan in order, keeps its time, and confirms what it finds. */
@NullMarked
package gpuaudit.scan;

import org.jspecify.annotations.NullMarked;
