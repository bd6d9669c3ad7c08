/** Retraces verdicts from the evidence, for {@code explain} and {@code who}. Pure. */
@NullMarked
package gpuaudit.explain;

import org.jspecify.annotations.NullMarked;
