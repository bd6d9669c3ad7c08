/** Says what the attempts to open a GPU between two audits came to. */
@NullMarked
package gpuaudit.audit.opens;

import org.jspecify.annotations.NullMarked;
