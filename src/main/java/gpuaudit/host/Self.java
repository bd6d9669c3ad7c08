package gpuaudit.host;

import java.nio.file.Path;
import java.util.Objects;

/** Facts about this process and its install. */
public final class Self {
  private Self() {}

  public static int pid() {
    return (int) ProcessHandle.current().pid();
  }

  public static boolean isRoot() {
    return ProcessTable.read(pid()).map(self -> self.credentials().uid() == 0).orElse(false);
  }

  public static String version() {
    return Objects.requireNonNullElse(
        Self.class.getPackage().getImplementationVersion(), "unreleased");
  }

  /** A file of the install, such as "libexec/gpu-audit-probe". The launcher says where that is. */
  public static Path installed(String file) {
    return Path.of(System.getProperty("gpuaudit.home", ""), file).toAbsolutePath();
  }

  public static String hostName() {
    return HostFiles.value(Path.of("/proc/sys/kernel/hostname")).orElse("unknown");
  }

  public static String shortHostName() {
    return hostName().replaceFirst("\\..*", "");
  }
}
