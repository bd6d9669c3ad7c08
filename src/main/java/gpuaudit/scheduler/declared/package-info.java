/** Allocations that a prolog writes down, so that any scheduler can be audited. */
@NullMarked
package gpuaudit.scheduler.declared;

import org.jspecify.annotations.NullMarked;
