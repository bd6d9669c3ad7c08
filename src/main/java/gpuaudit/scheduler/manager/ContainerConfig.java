package gpuaudit.scheduler.manager;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Trust;
import gpuaudit.model.evidence.Manager;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** An LXC container's config, in LXC's own form or in Proxmox's. Includes are not followed. */
record ContainerConfig(Path file, List<String> lines) {
  private static final String ALLOW = "lxc\\.cgroup2?\\.devices\\.allow\\s*[=:]\\s*c\\s+";
  private static final String AT_BOOT = "(?:lxc\\.start\\.auto\\s*=|onboot:)\\s*[01]";
  private static final Pattern USED = Pattern.compile(ALLOW + "[\\d*]+:[\\d*]+ +\\w+|" + AT_BOOT);

  /** The other lines stay, empty, so that these keep their numbers. */
  private static final Excerpt EXCERPT =
      Excerpt.of(
          (text, aliases) ->
              text.lines()
                  .map(String::strip)
                  .map(line -> (USED.matcher(line).matches() ? line : "") + "\n")
                  .collect(Collectors.joining()));

  /** Nothing if there is none that only root can write. */
  static Optional<ContainerConfig> find(Manager.Setup setup, String name, Host host) {
    return setup.files().stream()
        .map(pattern -> Path.of(pattern.replace("%s", name)))
        .filter(host::exists)
        .findFirst()
        .flatMap(file -> read(file, host));
  }

  private static Optional<ContainerConfig> read(Path file, Host host) {
    try {
      Trust.requireRootOnly(host, file);
      return Optional.of(
          new ContainerConfig(file, host.text(file, EXCERPT).lines().map(String::strip).toList()));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  boolean startsAtBoot() {
    return lines.stream()
        .filter(line -> line.matches(AT_BOOT))
        .reduce((earlier, later) -> later)
        .filter(line -> line.endsWith("1"))
        .isPresent();
  }

  /** The numbers, from 1, of the lines that allow this major. */
  List<Integer> allowing(long major) {
    return IntStream.rangeClosed(1, lines.size())
        .filter(number -> USED.matcher(line(number)).matches())
        .filter(number -> line(number).matches(ALLOW + major + ":.*"))
        .boxed()
        .toList();
  }

  String line(int number) {
    return lines.get(number - 1);
  }
}
