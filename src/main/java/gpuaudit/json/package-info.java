/** What reports and bundles share as JSON. */
@NullMarked
package gpuaudit.json;

import org.jspecify.annotations.NullMarked;
