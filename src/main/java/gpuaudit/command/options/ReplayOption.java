package gpuaudit.command.options;

import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.bundle.Bundle;
import gpuaudit.host.bundle.BundleFile;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code --replay}, which puts a captured node in the place of this one. */
public final class ReplayOption {
  @Option(
      names = "--replay",
      paramLabel = "BUNDLE",
      description = "Audit the node that `capture` saved, not this one. Needs no root.")
  private @Nullable Path file;

  @Mixin private HostOption live = new HostOption();

  /** The node to audit. {@code captured} is null for this one. */
  public record Node(Host host, Bundle.@Nullable Manifest captured) {}

  public Node node(Deadline deadline) throws IOException {
    Path named = file;
    if (named == null) {
      return live.node();
    }
    if (live.isGiven()) {
      throw new IOException("--replay and --host-root each name the node; give only one");
    }
    Bundle bundle = deadline.call("reading " + named, () -> BundleFile.read(named));
    return new Node(bundle.host(), bundle.manifest());
  }
}
