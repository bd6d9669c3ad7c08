/** What the acceptance test needs of a scheduler: a way to run canary jobs. */
@NullMarked
package gpuaudit.scheduler.canary;

import org.jspecify.annotations.NullMarked;
