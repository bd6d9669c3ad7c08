/** Stages a small faulty node in private namespaces, and audits it like any other. */
@NullMarked
package gpuaudit.command.demo;

import org.jspecify.annotations.NullMarked;
