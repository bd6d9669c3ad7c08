package gpuaudit.scheduler.oar;

import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.text.HostNames;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A line of a job's resource file, which lists its resources on every node.
 *
 * @param gpudevice device nodes, or in OAR 2.5 minors; empty for a resource with no GPU
 */
record Resource(String host, String gpudevice) {
  private static final Pattern PROPERTY = Pattern.compile("(?:^|,)\\s*(\\w+) = '([^']*)'");

  /** The other properties are the site's own. */
  static final Excerpt EXCERPT =
      Excerpt.of(
          (text, aliases) ->
              isWhole(text)
                  ? parse(text).stream().map(it -> it.line(aliases)).collect(Collectors.joining())
                  : "'");

  private String line(Aliases aliases) {
    return "network_address = '%s', gpudevice = '%s'\n"
        .formatted(aliases.of(Aliases.Kind.HOST, host), gpudevice);
  }

  /** A file that was cut short inside a value would seem to give the job less than it has. */
  static boolean isWhole(String text) {
    return text.isBlank()
        || text.endsWith("\n")
        || (text.endsWith("'") && text.chars().filter(c -> c == '\'').count() % 2 == 0);
  }

  /** Resources of another type than the default, such as licences, are on no node. */
  static List<Resource> parse(String text) {
    List<Resource> resources = new ArrayList<>();
    for (String line : text.lines().toList()) {
      Map<String, String> values = new HashMap<>();
      PROPERTY.matcher(line).results().forEach(found -> values.put(found.group(1), found.group(2)));
      String host = values.getOrDefault("network_address", "");
      if (!host.isEmpty() && values.getOrDefault("type", "default").equals("default")) {
        resources.add(new Resource(host, values.getOrDefault("gpudevice", "").strip()));
      }
    }
    return resources;
  }

  /**
   * The distinct gpudevice values on this node. A job that has one node is here, by whatever name.
   */
  static List<String> gpudevices(List<Resource> all, String hostName) throws IOException {
    List<String> hosts = all.stream().map(Resource::host).distinct().toList();
    List<String> here = hosts.stream().filter(hostName::equalsIgnoreCase).toList();
    if (here.isEmpty()) {
      here =
          hosts.stream()
              .filter(
                  host ->
                      hosts.size() == 1
                          || HostNames.withoutDomain(host)
                              .equalsIgnoreCase(HostNames.withoutDomain(hostName)))
              .toList();
    }
    if (here.size() != 1) {
      throw new IOException("its network_address values don't single out this node, " + hostName);
    }
    String host = here.get(0);
    return all.stream()
        .filter(it -> it.host.equals(host) && !it.gpudevice.isEmpty())
        .map(Resource::gpudevice)
        .distinct()
        .toList();
  }

  static List<String> nodes(String gpudevice) {
    return Words.split(gpudevice.replaceAll("[+\\s]", ","), ',').stream()
        .map(node -> Words.isNumber(node) ? "/dev/nvidia" + node : node)
        .toList();
  }
}
