/** Runs the audit on many nodes through ClusterShell, which these clusters already use. */
@NullMarked
package gpuaudit.command.fleet;

import org.jspecify.annotations.NullMarked;
