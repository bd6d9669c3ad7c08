/** A Kubernetes cluster as its admin sees it, through kubectl. No scan uses this. */
@NullMarked
package gpuaudit.scheduler.kubernetes.control;

import org.jspecify.annotations.NullMarked;
