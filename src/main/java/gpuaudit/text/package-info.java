/** Small pieces of English, and host ranges. Every other package may use them. */
@NullMarked
package gpuaudit.text;

import org.jspecify.annotations.NullMarked;
