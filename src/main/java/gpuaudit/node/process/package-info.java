/** The accounts and daemons of the node. */
@NullMarked
package gpuaudit.node.process;

import org.jspecify.annotations.NullMarked;
