/** Turns the text of config.yaml into settings. Pure. */
@NullMarked
package gpuaudit.config;

import org.jspecify.annotations.NullMarked;
