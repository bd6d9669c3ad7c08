/** What a scheduler's hooks run: draining a node that leaks, and looking after a job has ended. */
@NullMarked
package gpuaudit.command.health;

import org.jspecify.annotations.NullMarked;
