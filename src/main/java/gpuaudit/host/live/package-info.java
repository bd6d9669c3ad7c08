/** The machine that this program runs on. Everything has a size limit or a deadline. */
@NullMarked
package gpuaudit.host.live;

import org.jspecify.annotations.NullMarked;
