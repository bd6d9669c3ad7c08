/** Says whose each process is, and which places to probe. Pure. */
@NullMarked
package gpuaudit.audit.attribute;

import org.jspecify.annotations.NullMarked;
