package gpuaudit.scheduler.declared;

import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.scheduler.GpuNames;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One allocation record; docs/schedulers.md gives the format.
 *
 * @param gpus names as the prolog wrote them
 * @param early it is written before the cgroup is made, or removed after that has gone
 * @param inferred the prolog is sure how many GPUs the job has, but not which
 */
record Declaration(
    String job,
    @Nullable String cgroup,
    @Nullable Long gid,
    @Nullable String user,
    String name,
    List<String> gpus,
    boolean shared,
    boolean early,
    boolean inferred) {
  private static final Pattern QUOTED = Pattern.compile("(?s)([\"'])(.*)\\1(\\s+#.*)?");
  private static final List<String> KEYS =
      List.of(
          "format", "job", "cgroup", "gid", "user", "name", "gpus", "shared", "early", "inferred");

  /**
   * What a bundle keeps: every line in its place, without comments and whatever else is no setting.
   */
  static final Excerpt EXCERPT =
      Excerpt.of(
          (text, aliases) ->
              text.lines()
                  .map(line -> used(line.strip(), aliases) + "\n")
                  .collect(Collectors.joining()));

  private static String used(String line, Aliases aliases) {
    String key = keyOf(line);
    if (!KEYS.contains(key)) {
      return line.isEmpty() || line.startsWith("#") ? "" : "?";
    }
    return switch (key) {
      case "user" -> "user=\"" + aliases.of(Aliases.Kind.USER, valueOf(line)) + "\"";
      case "name" -> "name=\"" + aliases.of(Aliases.Kind.JOB, valueOf(line)) + "\"";
      default -> key + "=\"" + valueOf(line) + "\"";
    };
  }

  private static String keyOf(String line) {
    return line.substring(0, Math.max(line.indexOf('='), 0)).strip().toLowerCase(Locale.ROOT);
  }

  /** A comment may follow any value but a name, which can hold a # of its own. */
  private static String valueOf(String line) {
    String value = line.substring(line.indexOf('=') + 1);
    Matcher quoted = QUOTED.matcher(value.strip());
    return quoted.matches()
        ? quoted.group(2)
        : (keyOf(line).equals("name") ? value : value.replaceFirst("(?s)\\s#.*", "")).strip();
  }

  /** An error's message says where in the file the fault is. */
  static Declaration parse(String text) throws IOException {
    Map<String, String> values = new HashMap<>();
    List<String> lines = text.lines().map(String::strip).toList();
    for (int i = 0; i < lines.size(); i++) {
      String line = lines.get(i);
      if (line.isEmpty() || line.startsWith("#")) {
        continue;
      }
      String key = keyOf(line);
      if (!KEYS.contains(key)) {
        throw new IOException(
            "line " + (i + 1) + " is not KEY=VALUE with one of the keys " + Words.list(KEYS));
      }
      // Refused, not overridden: a line break in a job's name must not be able to add a line.
      if (values.put(key, valueOf(line)) != null) {
        throw new IOException("line " + (i + 1) + " gives " + key + "= a second time");
      }
    }
    return from(values);
  }

  private static Declaration from(Map<String, String> values) throws IOException {
    String job = values.getOrDefault("job", "");
    String cgroup = values.get("cgroup");
    String gid = values.get("gid");
    String gpus = values.getOrDefault("gpus", "");
    require(
        values.getOrDefault("format", "1").equals("1"),
        "format= is not 1, the only one that this release reads");
    require(!job.isEmpty(), "it has no job=");
    require(
        values.containsKey("gpus"),
        "it has no gpus=; for a job with no GPU, leave the value empty");
    require((cgroup == null) != (gid == null), "it needs either cgroup= or gid=");
    require(
        cgroup == null || cgroup.matches("/+[^/].*"),
        "cgroup= must be an absolute path below the root");
    require(gid == null || gid.matches("[1-9]\\d{0,9}"), "gid= must be a number above 0");
    return new Declaration(
        job,
        cgroup,
        gid == null ? null : Long.valueOf(gid),
        values.get("user"),
        values.getOrDefault("name", ""),
        Words.split(gpus.replaceAll("[\\s;]", ","), ','),
        isYes(values, "shared"),
        isYes(values, "early"),
        isYes(values, "inferred"));
  }

  private static boolean isYes(Map<String, String> values, String key) throws IOException {
    String value = values.getOrDefault(key, "no").toLowerCase(Locale.ROOT);
    require(value.matches("yes|no|true|false"), key + "= must be yes or no");
    return value.matches("yes|true");
  }

  private static void require(boolean condition, String otherwise) throws IOException {
    if (!condition) {
      throw new IOException(otherwise);
    }
  }

  /** The ids of the GPUs that it names. */
  List<GpuId> gpuIds(Function<String, List<Gpu>> lookUp) throws IOException {
    Set<GpuId> ids = new LinkedHashSet<>();
    for (String gpu : gpus) {
      require(
          !gpu.matches("\\d+"),
          String.format(
              "gpus= has the bare number %s; write /dev/nvidia%s for a minor, or index:%s for"
                  + " nvidia-smi's number",
              gpu, gpu, gpu));
      List<Gpu> named = lookUp.apply(gpu.replaceFirst("(?i)^index:(?=\\d)", ""));
      require(
          !named.isEmpty(),
          "gpus= names "
              + gpu
              + (GpuNames.isMigUuid(gpu)
                  ? ", which nvidia-smi did not list, and nothing else knows MIG UUIDs"
                  : ", which is no GPU of this node"));
      named.forEach(found -> ids.add(found.id()));
    }
    return List.copyOf(ids);
  }
}
