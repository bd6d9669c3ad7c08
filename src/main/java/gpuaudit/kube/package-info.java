/** A Kubernetes cluster as its admin sees it, through kubectl. No scan uses this. */
@NullMarked
package gpuaudit.kube;

import org.jspecify.annotations.NullMarked;
