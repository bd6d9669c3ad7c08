/** The result of one audit, with the evidence behind it. */
@NullMarked
package gpuaudit.model.report;

import org.jspecify.annotations.NullMarked;
