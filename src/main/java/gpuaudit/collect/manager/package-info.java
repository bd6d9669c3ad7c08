/** Finds the tasks of the managers in the table of {@link gpuaudit.evidence.Manager}. */
@NullMarked
package gpuaudit.collect.manager;

import org.jspecify.annotations.NullMarked;
