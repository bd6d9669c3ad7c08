package gpuaudit.host.live;

import java.nio.file.Path;

/** Facts about this process and its install. */
public final class Self {
  private Self() {}

  static int pid() {
    return (int) ProcessHandle.current().pid();
  }

  static boolean isRoot() {
    return new ProcReader(new Root(Path.of("/")))
        .read(pid())
        .map(self -> self.credentials().uid() == 0)
        .orElse(false);
  }

  /** A file of the install, such as "libexec/gpu-audit-probe". The launcher says where that is. */
  public static Path installed(String file) {
    return Path.of(System.getProperty("gpuaudit.home", ""), file).toAbsolutePath();
  }
}
