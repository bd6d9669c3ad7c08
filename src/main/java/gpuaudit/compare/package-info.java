/** Sets finished reports side by side: a node against its past, or against its peers. Pure. */
@NullMarked
package gpuaudit.compare;

import org.jspecify.annotations.NullMarked;
