/** The {@code who} command: who has to do with each GPU. */
@NullMarked
package gpuaudit.command.who;

import org.jspecify.annotations.NullMarked;
