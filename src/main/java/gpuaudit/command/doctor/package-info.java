/** {@code doctor}: whether gpu-audit itself is set up and working on a node. */
@NullMarked
package gpuaudit.command.doctor;

import org.jspecify.annotations.NullMarked;
