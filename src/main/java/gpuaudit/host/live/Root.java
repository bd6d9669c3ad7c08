package gpuaudit.host.live;

import gpuaudit.snapshot.RawPath;
import java.nio.file.Path;
import java.util.Optional;

/** Where the node's root directory is, as this process sees it. */
record Root(Path dir) {
  boolean isOurs() {
    return dir.getParent() == null;
  }

  /** Where we find a file of the node. */
  Path resolve(Path file) {
    return isOurs()
        ? file
        : file.getNameCount() == 0 ? dir : dir.resolve(file.subpath(0, file.getNameCount()));
  }

  /** The same for {@link RawPath} text, which is what the probe takes. */
  String resolve(String encoded) {
    return isOurs() ? encoded : RawPath.encode(dir.toString()) + encoded;
  }

  /** What the node calls a file that we found; nothing if a link has led out of the node. */
  Optional<Path> nameOf(Path found) {
    return isOurs()
        ? Optional.of(found)
        : Optional.of(found)
            .filter(file -> file.startsWith(dir))
            .map(file -> Path.of("/").resolve(dir.relativize(file)));
  }
}
