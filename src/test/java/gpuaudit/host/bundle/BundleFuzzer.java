package gpuaudit.host.bundle;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import com.fasterxml.jackson.core.io.JsonStringEncoder;
import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.host.Deadline;
import gpuaudit.output.Format;
import gpuaudit.replay.Fixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A fixture with one answer altered is refused, or is scanned without an internal error. That tries
 * the bundle's own reader, and every collector's parsers.
 */
public final class BundleFuzzer {
  private static final List<Map<String, String>> FIXTURES = new ArrayList<>();

  private BundleFuzzer() {}

  public static void fuzzerInitialize() throws IOException {
    // FuzzIT runs it in target/fuzz/BundleFuzzer.
    try (Stream<Path> dirs = Files.list(Path.of("../../../src/test/fixtures"))) {
      for (Path dir : dirs.sorted().toList()) {
        Map<String, String> files = new HashMap<>();
        for (String name : Fixture.BUNDLE_FILES) {
          files.put(name, Files.readString(dir.resolve(name)));
        }
        FIXTURES.add(files);
        // Instrumenting the classes would otherwise count against the first inputs.
        scan(Bundle.parse(files));
      }
    }
  }

  public static void fuzzerTestOneInput(FuzzedDataProvider data) {
    Map<String, String> files = new HashMap<>(data.pickValue(FIXTURES));
    files.put(Bundle.FIRST, altered(files.get(Bundle.FIRST), data));
    Bundle bundle;
    try {
      bundle = Bundle.parse(files);
    } catch (IOException refused) {
      assertThat(refused).hasMessageStartingWith("it is damaged");
      return;
    }
    assertThat(scan(bundle))
        .doesNotContainIgnoringCase("internal error")
        .doesNotContain("Exception");
  }

  private static String scan(Bundle bundle) {
    Scan.Request request =
        new Scan.Request(
            Scope.NODE, bundle.manifest().probe(), bundle.manifest().settings(), Scan.Detail.RULES);
    return Format.TEXT.render(
        Scan.run(bundle.host(), request, Deadline.in(Duration.ofSeconds(15))).report());
  }

  private static String altered(String transcript, FuzzedDataProvider data) {
    List<String> lines = new ArrayList<>(transcript.lines().toList());
    boolean anywhere = data.consumeInt(0, 7) == 0;
    // Most answers are a word or two from the kernel. The texts with a grammar are longer.
    int[] candidates =
        IntStream.range(0, lines.size())
            .filter(
                i -> anywhere || lines.get(i).matches("\\{\"ask\":\"(read|run)\".*\"is\":.{40,}"))
            .toArray();
    int number = data.pickValue(candidates);
    String line = lines.get(number);
    int from = data.consumeInt(anywhere ? 0 : line.indexOf("\"is\":") + 6, line.length() - 2);
    int to = Math.min(line.length() - 2, from + data.consumeInt(0, 16));
    String text = data.consumeRemainingAsString();
    lines.set(
        number,
        line.substring(0, from)
            + (anywhere ? text : new String(JsonStringEncoder.getInstance().quoteAsString(text)))
            + line.substring(to));
    return String.join("\n", lines);
  }
}
