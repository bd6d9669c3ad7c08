/** The Java side of probes/: places in, errno values and program bytes out. */
@NullMarked
package gpuaudit.probe;

import org.jspecify.annotations.NullMarked;
