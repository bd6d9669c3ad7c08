package gpuaudit.host.bundle;

import gpuaudit.host.Host;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.settings.Settings;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.DateTimeException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** All that a scan read of a node, in two passes. docs/bundles.md gives the format. */
public final class Bundle {
  public static final int FORMAT = 1;

  static final String MANIFEST = "manifest.json";
  static final String FIRST = "first.jsonl";
  static final String SECOND = "second.jsonl";

  /**
   * How the node was scanned.
   *
   * @param version the release that captured it
   * @param settings what its config and the flags came to on that node
   */
  public record Manifest(int format, String version, ProbeMode probe, Settings settings) {}

  private final Manifest manifest;
  private final Transcript first;
  private final Transcript second;

  Bundle(Manifest manifest, Transcript first, Transcript second) {
    this.manifest = manifest;
    this.first = first;
    this.second = second;
  }

  public Manifest manifest() {
    return manifest;
  }

  /** The captured node. */
  public Host host() {
    return new ReplayHost(first, new ReplayHost(second, null));
  }

  public Texts texts() {
    return Texts.of(manifest.settings(), List.of(first, second));
  }

  /** What replays have asked so far that it has no answer to. */
  public List<String> unanswered() {
    return Stream.of(first, second).flatMap(pass -> pass.unanswered().stream()).toList();
  }

  /** The same, with every path, name and text passed through {@code edit}. */
  public Bundle edited(UnaryOperator<String> edit) throws IOException {
    return parse(files(edit));
  }

  /** The text of each file, by name. The second pass has only the answers that differ. */
  Map<String, String> files(UnaryOperator<String> edit) {
    Set<String> early = BundleJson.lines(first, edit);
    Set<String> late = BundleJson.lines(second, edit);
    late.removeAll(early);
    Map<String, String> files = new TreeMap<>();
    files.put(MANIFEST, BundleJson.manifest(manifest, edit));
    files.put(FIRST, String.join("", early));
    files.put(SECOND, String.join("", late));
    return files;
  }

  /** An error's message says what is wrong; the caller knows which file it was. */
  static Bundle parse(Map<String, String> files) throws IOException {
    Manifest manifest = BundleJson.parseManifest(text(files, MANIFEST));
    Transcript first = BundleJson.parseLines(text(files, FIRST), FIRST);
    Transcript second = BundleJson.parseLines(text(files, SECOND), SECOND);
    first.answers().forEach(second::add);
    Bundle bundle = new Bundle(manifest, first, second);
    try {
      // Even the report of a failure needs the first two.
      bundle.host().auditor();
      bundle.host().now();
      bundle.host().zone();
    } catch (UncheckedIOException | DateTimeException e) {
      throw new IOException("it is damaged: " + Errors.reason(e), e);
    }
    return bundle;
  }

  private static String text(Map<String, String> files, String name) throws IOException {
    String text = files.get(name);
    if (text == null) {
      throw new IOException("it is not a gpu-audit bundle: it has no " + name);
    }
    return text;
  }
}
