/** A class per output format, and the reader of saved reports. Renderers only format. */
@NullMarked
package gpuaudit.report;

import org.jspecify.annotations.NullMarked;
