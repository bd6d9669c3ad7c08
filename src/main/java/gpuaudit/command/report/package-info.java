/** Shows saved reports in any format. */
@NullMarked
package gpuaudit.command.report;

import org.jspecify.annotations.NullMarked;
