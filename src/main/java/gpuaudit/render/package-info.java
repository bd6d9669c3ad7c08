/** A class per output format, and the reader of saved reports. Renderers only format. */
@NullMarked
package gpuaudit.render;

import org.jspecify.annotations.NullMarked;
