/** Records what a host answers as a bundle, and answers from one. */
@NullMarked
package gpuaudit.host.bundle;

import org.jspecify.annotations.NullMarked;
