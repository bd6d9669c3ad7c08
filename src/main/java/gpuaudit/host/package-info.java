/** The one door to files, processes and subprocesses. Everything has a size limit or a deadline. */
@NullMarked
package gpuaudit.host;

import org.jspecify.annotations.NullMarked;
