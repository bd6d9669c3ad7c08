/** The entry point. Each command is a package below this one. */
@NullMarked
package gpuaudit.command;

import org.jspecify.annotations.NullMarked;
