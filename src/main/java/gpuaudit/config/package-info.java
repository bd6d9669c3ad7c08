/** Reads /etc/gpu-audit/config.yaml. */
@NullMarked
package gpuaudit.config;

import org.jspecify.annotations.NullMarked;
