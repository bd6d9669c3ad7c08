/** The Container Device Interface: which nodes the name of a device stands for. */
@NullMarked
package gpuaudit.scheduler.cdi;

import org.jspecify.annotations.NullMarked;
