/** The files of the history, and how audits are written to them and read back. */
@NullMarked
package gpuaudit.command.history.store;

import org.jspecify.annotations.NullMarked;
