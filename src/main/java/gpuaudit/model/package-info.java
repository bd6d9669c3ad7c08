/** The words of the domain, as immutable records. A saved report is these records as JSON. */
@NullMarked
package gpuaudit.model;

import org.jspecify.annotations.NullMarked;
