/** Finds the tasks of the managers in the table of {@link gpuaudit.model.evidence.Manager}. */
@NullMarked
package gpuaudit.scheduler.manager;

import org.jspecify.annotations.NullMarked;
