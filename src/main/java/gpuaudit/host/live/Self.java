package gpuaudit.host.live;

import gpuaudit.model.snapshot.Proc;
import java.nio.file.Path;
import java.util.Optional;

/** Facts about this process and its install. */
public final class Self {
  private Self() {}

  static int pid() {
    return (int) ProcessHandle.current().pid();
  }

  /** Names this process for as long as the machine is up. */
  public static String identity() {
    return identityOf(pid()).orElse("");
  }

  /** Whether the process of this {@link #identity} still runs. */
  public static boolean isRunning(String identity) {
    String pid = identity.replaceFirst("@.*", "");
    return pid.matches("\\d{1,9}")
        && identityOf(Integer.parseInt(pid)).equals(Optional.of(identity));
  }

  private static Optional<String> identityOf(int pid) {
    return new ProcReader(Root.OURS).read(pid).map(Proc::identity);
  }

  static boolean isRoot() {
    return uid() == 0;
  }

  /** -1 if it can't be read. */
  static long uid() {
    return new ProcReader(Root.OURS).read(pid()).map(self -> self.credentials().uid()).orElse(-1L);
  }

  /** Linux shows it since 4.7. */
  static int umask() {
    return LocalFiles.value(Path.of("/proc/self/status"))
        .orElse("")
        .lines()
        .filter(line -> line.startsWith("Umask:"))
        .map(line -> Integer.parseInt(line.substring("Umask:".length()).strip(), 8))
        .findFirst()
        .orElse(022);
  }

  /** A file of the install, such as "libexec/gpu-audit-probe". The launcher says where that is. */
  public static Path installed(String file) {
    return Path.of(System.getProperty("gpuaudit.home", ""), file).toAbsolutePath();
  }
}
