package gpuaudit.node.use;

import gpuaudit.host.Excerpt;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.node.gpu.SmiProgram;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The processes in the output of {@code nvidia-smi -q -x}. That is not parsed as XML, since it has
 * processes' names with whatever bytes their owners chose.
 *
 * @param cards by PCI address. A card whose list is missing or damaged is left out
 */
record ComputeList(Map<String, List<Entry>> cards) {
  /** What a bundle keeps: no names, and only the lists that can be read. */
  static final Excerpt EXCERPT = Excerpt.of((text, aliases) -> parse(text).toXml());

  private static final ComputeList NOTHING = new ComputeList(Map.of());
  private static final Pattern NAME = Pattern.compile("(?s)<process_name>.*?</process_name>");
  private static final Pattern CARD =
      Pattern.compile("(?s)<gpu\\s+id=[\"']([\\w:.]+)[\"'][^<>]*>(.*?)</gpu>");
  private static final Pattern LIST =
      Pattern.compile("(?s)<processes\\s*/>|<processes>(.*?)</processes>");
  private static final Pattern ENTRY = Pattern.compile("(?s)<process_info>(.*?)</process_info>");
  private static final Pattern ANY_ENTRY = Pattern.compile("<process_info");

  /**
   * A process on a card.
   *
   * @param type C for compute, G for graphics, M for MPS or O for other, joined by "+"
   * @param gi null on a card that is not split, like {@code ci}
   */
  record Entry(int pid, String type, @Nullable Integer gi, @Nullable Integer ci) {
    boolean computes() {
      return type.contains("C") || type.contains("M");
    }

    boolean isOn(Gpu gpu) {
      Gpu.Mig mig = gpu.mig();
      return mig == null || ((gi == null || gi == mig.gi()) && (ci == null || ci == mig.ci()));
    }

    private String toXml() {
      return "<process_info><gpu_instance_id>"
          + gi
          + "</gpu_instance_id><compute_instance_id>"
          + ci
          + "</compute_instance_id><pid>"
          + pid
          + "</pid><type>"
          + type
          + "</type></process_info>\n";
    }
  }

  /** A name can close its card's list early, or start a second card. Then nothing is believed. */
  static ComputeList parse(String output) {
    String xml = NAME.matcher(output).replaceAll("");
    Map<String, List<Entry>> cards = new TreeMap<>();
    Set<String> seen = new HashSet<>();
    for (Matcher card = CARD.matcher(xml); card.find(); ) {
      String pci = SmiProgram.address(card.group(1));
      if (!seen.add(pci)) {
        return NOTHING;
      }
      entries(card.group(2)).ifPresent(entries -> cards.put(pci, entries));
    }
    long read = cards.values().stream().mapToLong(List::size).sum();
    return read == ANY_ENTRY.matcher(xml).results().count() ? new ComputeList(cards) : NOTHING;
  }

  private static Optional<List<Entry>> entries(String card) {
    List<MatchResult> lists = LIST.matcher(card).results().toList();
    if (lists.size() != 1) {
      return Optional.empty();
    }
    String list = Objects.requireNonNullElse(lists.get(0).group(1), "");
    // Any other text, such as "N/A", means that the driver has no list.
    if (!ENTRY.matcher(list).replaceAll("").isBlank()) {
      return Optional.empty();
    }
    List<Entry> entries = new ArrayList<>();
    for (Matcher entry = ENTRY.matcher(list); entry.find(); ) {
      String fields = entry.group(1);
      Integer pid = number(fields, "pid");
      String type = field(fields, "type");
      if (pid == null || !type.matches("[CGMO](\\+[CGMO]){0,3}")) {
        return Optional.empty();
      }
      entries.add(
          new Entry(
              pid, type, number(fields, "gpu_instance_id"), number(fields, "compute_instance_id")));
    }
    return Optional.of(entries);
  }

  private static String field(String fields, String name) {
    int start = fields.indexOf("<" + name + ">");
    int end = fields.indexOf("</" + name + ">", start);
    return start < 0 || end < 0 ? "" : fields.substring(start + name.length() + 2, end).strip();
  }

  private static @Nullable Integer number(String fields, String name) {
    String text = field(fields, name);
    return text.matches("\\d{1,9}") ? Integer.valueOf(text) : null;
  }

  List<Integer> pids() {
    return cards.values().stream().flatMap(List::stream).map(Entry::pid).toList();
  }

  private String toXml() {
    StringBuilder xml = new StringBuilder();
    cards.forEach(
        (pci, entries) -> {
          xml.append("<gpu id=\"").append(pci).append("\"><processes>\n");
          entries.forEach(entry -> xml.append(entry.toXml()));
          xml.append("</processes></gpu>\n");
        });
    return xml.toString();
  }
}
