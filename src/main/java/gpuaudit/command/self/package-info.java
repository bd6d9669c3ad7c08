/** A user's view from inside a job or a container, with no root. */
@NullMarked
package gpuaudit.command.self;

import org.jspecify.annotations.NullMarked;
