/** Works out what each place and each job can open. Pure. */
@NullMarked
package gpuaudit.audit.reach;

import org.jspecify.annotations.NullMarked;
