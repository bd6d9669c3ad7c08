/** A period on one page: coverage, incidents, who was exposed, and usage. */
@NullMarked
package gpuaudit.command.history.summary;

import org.jspecify.annotations.NullMarked;
