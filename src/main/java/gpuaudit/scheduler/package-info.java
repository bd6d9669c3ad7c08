/** One interface for everything that hands out GPUs. Each scheduler is a package below this one. */
@NullMarked
package gpuaudit.scheduler;

import org.jspecify.annotations.NullMarked;
