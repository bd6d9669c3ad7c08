/** Runs the audit on many nodes through ClusterShell, which these clusters already use. */
@NullMarked
package gpuaudit.fleet;

import org.jspecify.annotations.NullMarked;
