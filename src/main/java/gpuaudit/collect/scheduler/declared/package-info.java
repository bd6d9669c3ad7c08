/** Allocations that a prolog writes down, so that any scheduler can be audited. */
@NullMarked
package gpuaudit.collect.scheduler.declared;

import org.jspecify.annotations.NullMarked;
