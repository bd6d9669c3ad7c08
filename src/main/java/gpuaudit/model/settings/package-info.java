/** What the admin has configured, and the lines that would exempt something. */
@NullMarked
package gpuaudit.model.settings;

import org.jspecify.annotations.NullMarked;
