/** Turns the text of config.yaml into settings. Pure. */
@NullMarked
package gpuaudit.audit.config;

import org.jspecify.annotations.NullMarked;
