package gpuaudit.scheduler.manager;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.scheduler.NodeView;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * What is in a system container's /dev. It is a tenant's to change, so no link in it is followed.
 *
 * @param placeholders the paths at which a bind mount was meant to be, and found no source
 */
record ContainerDev(List<Node> nodes, List<String> placeholders) {
  private static final int MAX_ENTRIES = 4096;

  /** No manager takes longer than this between its container's first process and a full /dev. */
  private static final Duration LONGEST_SETUP = Duration.ofMinutes(1);

  /** {@code late} if it was made in place after the container had been set up. */
  record Node(String path, int major, int minor, boolean late) {
    boolean leadsTo(DeviceNode host) {
      return major == host.major() && minor == host.minor();
    }

    /** It has the name of the host's node, and a major from before the driver was reloaded. */
    boolean isStale(DeviceNode host) {
      return major != host.major() && path.equals(host.path());
    }
  }

  static ContainerDev read(Proc init, NodeView view) throws IOException {
    Host host = view.host();
    Path root = Path.of("/proc/" + init.tid(), "root");
    Stat dev =
        host.lstat(root.resolve("dev"))
            .filter(Stat::isDirectory)
            .orElseThrow(() -> new IOException("it has no directory /dev"));
    Instant setUp = isOnTheHosts(dev.filesystem(), host) ? Instant.MAX : setUp(root, init, view);
    List<String> directories = new ArrayList<>(List.of("dev"));
    view.inventory().nodes().stream()
        .map(node -> node.path().substring(1, node.path().lastIndexOf('/')))
        .filter(dir -> !dir.equals("dev"))
        .distinct()
        .filter(dir -> host.lstat(root.resolve(dir)).filter(Stat::isDirectory).isPresent())
        .forEach(directories::add);

    List<Node> nodes = new ArrayList<>();
    List<String> placeholders = new ArrayList<>();
    for (String dir : directories) {
      List<Path> entries = host.list(root.resolve(dir));
      if (entries.size() > MAX_ENTRIES) {
        throw new IOException("its /" + dir + " has more than " + MAX_ENTRIES + " entries");
      }
      for (Path entry : entries) {
        String path = "/" + dir + "/" + entry.getFileName();
        Stat stat = host.lstat(entry).orElse(null);
        if (stat != null && stat.isCharacterDevice()) {
          boolean bound = !stat.filesystem().equals(dev.filesystem());
          nodes.add(
              new Node(path, stat.major(), stat.minor(), !bound && stat.changed().isAfter(setUp)));
        } else if (stat != null && stat.type() == Stat.Type.OTHER) {
          placeholders.add(path);
        }
      }
    }
    return new ContainerDev(nodes, placeholders);
  }

  /** A manager makes the link /dev/fd after its own nodes and its hooks', before init runs. */
  private static Instant setUp(Path root, Proc init, NodeView view) {
    Instant start = view.processes().started(init);
    return view.host()
        .lstat(root.resolve("dev/fd"))
        .map(Stat::changed)
        .filter(
            made -> made.isAfter(start.minusSeconds(1)) && made.isBefore(start.plus(LONGEST_SETUP)))
        .orElse(start.plusSeconds(1));
  }

  private static boolean isOnTheHosts(String filesystem, Host host) {
    return host.stat(Path.of("/dev"))
        .filter(dev -> dev.filesystem().equals(filesystem))
        .isPresent();
  }

  /**
   * The host's nodes that it has, if it can come by no other: its root is not the host's, so it can
   * make none, and no more of the host's /dev is mounted elsewhere in it.
   */
  Optional<List<String>> allWithinReach(Proc init, NodeView view) throws IOException {
    Host host = view.host();
    Path proc = Path.of("/proc/" + init.tid());
    List<String> ranges = Words.split(host.text(proc.resolve("uid_map"), Excerpt.WHOLE), '\n');
    List<String> ours = Words.split(host.text(Path.of("/proc/1/uid_map"), Excerpt.WHOLE), '\n');
    if (ranges.isEmpty()
        || !ranges.stream().allMatch(range -> range.matches(" *\\d+ +\\d+ +\\d+"))) {
      throw new IOException("its uid_map can't be understood");
    }
    if (ranges.equals(ours) || ranges.stream().anyMatch(range -> range.matches(" *\\d+ +0 .*"))) {
      return Optional.empty();
    }
    String hosts = host.stat(Path.of("/dev")).map(Stat::filesystem).orElse("");
    Excerpt excerpt = Excerpt.of((text, aliases) -> mountsOf(hosts, text));
    List<String> mounted =
        Words.split(mountsOf(hosts, host.text(proc.resolve("mountinfo"), excerpt)), '\n').stream()
            .map(line -> Words.split(line, ' ').get(3))
            .toList();
    return Optional.of(
        view.inventory().nodes().stream()
            .filter(
                node ->
                    nodes.stream().anyMatch(own -> own.leadsTo(node))
                        || mounted.stream().anyMatch(source -> holds(source, node)))
            .map(DeviceNode::path)
            .toList());
  }

  /** Lines of mountinfo for one file system, up to the field that says which part is mounted. */
  private static String mountsOf(String filesystem, String mountinfo) {
    return Words.split(mountinfo, '\n').stream()
        .map(line -> Words.split(line, ' '))
        .filter(fields -> fields.size() > 3 && fields.get(2).equals(filesystem))
        .map(fields -> "- - " + filesystem + " " + fields.get(3) + "\n")
        .collect(Collectors.joining());
  }

  /** A node that has been remade since it was mounted is shown with "//deleted". */
  private static boolean holds(String source, DeviceNode node) {
    return Path.of(node.path()).startsWith("/dev" + source.replace("//deleted", ""));
  }
}
