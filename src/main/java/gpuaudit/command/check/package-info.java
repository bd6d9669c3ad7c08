/** The audit as a Monitoring Plugins check. */
@NullMarked
package gpuaudit.command.check;

import org.jspecify.annotations.NullMarked;
