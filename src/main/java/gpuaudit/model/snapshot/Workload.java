package gpuaudit.model.snapshot;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.settings.Vouching;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What its engine or the kubelet knows of a container.
 *
 * @param name for a pod's container, NAMESPACE/POD/CONTAINER
 * @param startedBy the batch jobs that it may belong to
 * @param site why it is the site's own, if it is
 */
public record Workload(boolean inPod, String name, List<JobId> startedBy, @Nullable Basis site) {
  /** The line of the config that would exempt it, and those that will take its place. */
  public String exemption() {
    return inPod ? Vouching.pod(name) : Vouching.container(name);
  }

  /** NAMESPACE/POD. */
  public String pod() {
    return name.substring(0, Math.max(0, name.lastIndexOf('/')));
  }
}
