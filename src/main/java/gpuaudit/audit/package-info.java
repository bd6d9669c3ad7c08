/**
 * The use cases. This package alone puts the steps in order: collect, judge, look again, report.
 */
@NullMarked
package gpuaudit.audit;

import org.jspecify.annotations.NullMarked;
