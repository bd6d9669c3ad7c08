package gpuaudit.command.accept;

import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.report.Report;
import gpuaudit.scheduler.canary.CanarySource;
import gpuaudit.scheduler.canary.Submitter;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The node under test: how to audit it, and how to run canaries on it. */
interface TestedNode {
  String name();

  Report scan(Deadline deadline) throws IOException;

  CanarySource canaries(Deadline deadline) throws IOException;

  /** The host on which to wake the GPUs before the canaries come, if that can be done. */
  default Optional<Host> toWake() {
    return Optional.empty();
  }

  /** How a node is audited: by this process, or through the Helm chart's pod on it. */
  interface Auditing {
    Report scan(Deadline deadline) throws IOException;
  }

  /** The node that we run on, under a batch scheduler. */
  record Batch(Host host, Submitter.Options options, @Nullable String launcher, Auditing auditing)
      implements TestedNode {
    @Override
    public String name() {
      return host.auditor().hostName();
    }

    @Override
    public Report scan(Deadline deadline) throws IOException {
      return auditing.scan(deadline);
    }

    @Override
    public CanarySource canaries(Deadline deadline) throws IOException {
      return BatchCanaries.find(host, options, launcher, deadline);
    }

    @Override
    public Optional<Host> toWake() {
      return Optional.of(host);
    }
  }
}
