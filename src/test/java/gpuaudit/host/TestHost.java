package gpuaudit.host;

import gpuaudit.host.live.LiveHost;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.snapshot.OpenNodes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;

/**
 * A made-up node in a directory: the host wren04 with two GPUs, cgroup v1, and the user alice. Its
 * files seem to be root's, whoever runs the test, and its commands print what they are told to.
 */
public final class TestHost {
  public static final String NONCE = "0123456789abcdef";
  public static final int ALICE = 4001;
  private static final String CGROUPS = "/sys/fs/cgroup/devices";
  private static final int AUDITOR = 2;

  private final Path root;
  private final Host live;
  private final Map<String, String> outputs = new LinkedHashMap<>();
  private final Map<Path, Stat> devices = new HashMap<>();
  private final Map<Integer, List<String>> held = new HashMap<>();
  private Path hanging;

  public TestHost(Path root) {
    this.root = root;
    live = LiveHost.at(root);
    file("/proc/uptime", "1000.00 900.00\n");
    file("/proc/sys/kernel/hostname", "wren04.example.org\n");
    file("/etc/passwd", "root:x:0:0::/root:/bin/sh\nalice:x:4001:4001::/home/alice:/bin/sh\n");
    for (int minor = 0; minor < 2; minor++) {
      file(
          "/proc/driver/nvidia/gpus/0000:1" + minor + ":00.0/information",
          "Model: A100\nGPU UUID: GPU-abc0000" + minor + "-1111\nDevice Minor: " + minor + "\n");
    }
    process(1, 0, "systemd", 0, "/").process(AUDITOR, 1, "java", 0, "/");
    String device = live.stat(Path.of(CGROUPS)).orElseThrow().filesystem();
    file(
        "/proc/self/mountinfo",
        "30 1 " + device + " / " + CGROUPS + " rw - cgroup cgroup rw,devices\n");
  }

  public TestHost file(String path, String text) {
    try {
      Files.writeString(placeFor(path), text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return this;
  }

  public TestHost append(String path, String text) {
    return file(path, live.value(Path.of(path)).map(old -> old + "\n").orElse("") + text);
  }

  public TestHost link(String path, String target) {
    try {
      Files.createSymbolicLink(placeFor(path), Path.of(target));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return this;
  }

  /** A character device that is open to all. */
  public TestHost device(String path, int major, int minor) {
    devices.put(
        Path.of(path),
        new Stat(
            Stat.Type.CHARACTER_DEVICE,
            new FileMode(0666, 0, 0),
            false,
            "0:5",
            1,
            major,
            minor,
            0,
            0));
    return file(path, "");
  }

  private Path placeFor(String path) throws IOException {
    Path file = Path.of(root + path);
    Files.createDirectories(file.getParent());
    return file;
  }

  /** Its cgroup, and each above it, allows the first GPU only. */
  public TestHost process(int pid, int parent, String name, int uid, String cgroup) {
    for (Path dir = Path.of(cgroup); dir != null; dir = dir.getParent()) {
      file(CGROUPS + dir + "/devices.list", "c 195:0 rw\n");
    }
    String ids = ("\t" + uid).repeat(4);
    return file(
            "/proc/" + pid + "/stat",
            pid + " (" + name + ") S " + parent + " 0".repeat(17) + " " + pid + " 0 0\n")
        .file("/proc/" + pid + "/status", "Name:\nUid:" + ids + "\nGid:" + ids + "\nGroups:\t\n")
        .file("/proc/" + pid + "/cgroup", "1:devices:" + cgroup + "\n");
  }

  /** One of root's, with this command line. */
  public TestHost daemon(int pid, String name, String... commandLine) {
    return process(pid, 1, name, 0, "/")
        .link("/proc/" + pid + "/exe", "/made-up/sbin/" + name)
        .link("/proc/" + pid + "/root", "../..")
        .file("/proc/" + pid + "/cmdline", String.join("\0", commandLine));
  }

  public TestHost holds(int pid, String... nodes) {
    held.put(pid, List.of(nodes));
    return this;
  }

  /** Any command that starts with these words prints this. The others fail. */
  public TestHost prints(String command, String output) {
    outputs.put(command, output);
    return this;
  }

  /** A read of this file lasts until it is cancelled. */
  public TestHost hangsOn(String path) {
    hanging = Path.of(path);
    return this;
  }

  public Host host() {
    return (Host)
        Proxy.newProxyInstance(
            Host.class.getClassLoader(), new Class<?>[] {Host.class}, this::answer);
  }

  private Object answer(Object self, Method method, Object[] arguments) throws Throwable {
    if (method.getName().equals("read") && arguments[0].equals(hanging)) {
      new CountDownLatch(1).await();
    }
    try {
      return switch (method.getName()) {
        case "auditor" -> new Auditor(AUDITOR, true, live.auditor().hostName(), "6.8.0", NONCE);
        case "later" -> self;
        case "driverFiles" -> InvocationHandler.invokeDefault(self, method, arguments);
        case "stat" ->
            Optional.ofNullable(devices.get(arguments[0]))
                .or(() -> live.stat((Path) arguments[0]).map(TestHost::roots));
        case "lstat" -> live.lstat((Path) arguments[0]).map(TestHost::roots);
        case "find" -> Optional.of(Path.of("/usr/bin/" + arguments[0]));
        case "run" -> run((Command) arguments[0]);
        case "variable", "shortcut", "cleanup" -> Optional.empty();
        case "openNodes" -> new OpenNodes(held, null);
        default -> method.invoke(live, arguments);
      };
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }

  private Command.Result run(Command command) {
    String program = command.program().getFileName().toString();
    return outputs.entrySet().stream()
        .filter(known -> command.question().startsWith(known.getKey()))
        .map(known -> new Command.Result(program, true, 0, known.getValue(), ""))
        .findFirst()
        .orElse(new Command.Result(program, true, 1, "", "no answer"));
  }

  private static Stat roots(Stat it) {
    return new Stat(
        it.type(),
        new FileMode(0755, 0, 0),
        false,
        it.filesystem(),
        it.inode(),
        it.major(),
        it.minor(),
        it.modifiedMicros(),
        it.changedMicros());
  }
}
