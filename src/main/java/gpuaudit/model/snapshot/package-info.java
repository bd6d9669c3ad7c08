/** The node at one moment, as immutable values. Unlike the evidence, reports do not hold them. */
@NullMarked
package gpuaudit.model.snapshot;

import org.jspecify.annotations.NullMarked;
