/** Merges the results of many nodes into one. Pure. */
@NullMarked
package gpuaudit.command.fleet.merge;

import org.jspecify.annotations.NullMarked;
