/** What is wrong, and how much that matters. */
@NullMarked
package gpuaudit.model.finding;

import org.jspecify.annotations.NullMarked;
