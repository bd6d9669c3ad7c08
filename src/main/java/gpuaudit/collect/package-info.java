/** The two steps of a scan that ask the host: the snapshot and the probe. */
@NullMarked
package gpuaudit.collect;

import org.jspecify.annotations.NullMarked;
