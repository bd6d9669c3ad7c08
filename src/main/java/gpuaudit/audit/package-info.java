/** Puts the steps of a scan in order, keeps its time, and confirms what it finds. */
@NullMarked
package gpuaudit.audit;

import org.jspecify.annotations.NullMarked;
