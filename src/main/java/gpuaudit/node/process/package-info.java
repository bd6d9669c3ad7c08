/** The accounts and daemons of the node, and what the auditor can't see of its processes. */
@NullMarked
package gpuaudit.node.process;

import org.jspecify.annotations.NullMarked;
