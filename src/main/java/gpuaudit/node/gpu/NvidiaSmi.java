package gpuaudit.node.gpu;

import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.snapshot.ProcessTable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What only nvidia-smi can tell: MIG UUIDs and profiles, whether a card without instances is in MIG
 * mode, and the minor under drivers that don't show it.
 */
final class NvidiaSmi {
  private static final Pattern LISTED =
      Pattern.compile(
          "(?md)^(?:GPU \\d+: .*|\\s+MIG (\\S*).*Device\\s+(\\d+): )\\(UUID: (\\S+)\\)\\s*$");

  /**
   * The elements that we read. The rest of the XML names serial numbers and processes, with
   * whatever bytes their owners chose, which an XML parser would refuse.
   */
  private static final Pattern USED =
      Pattern.compile(
          "<gpu\\s+id=[\"'](?<id>[\\w:.]+)[\"'][^<>]*>|<(?<edge>/gpu|/?mig_device)>"
              + "|<(?<field>minor_number|uuid|current_mig|index|gpu_instance_id|compute_instance_id)>(?<value>[\\w\\s/-]*)</\\k<field>>");

  private final List<Card> cards = new ArrayList<>();
  private final Map<String, Listed> listed = new HashMap<>();

  private record Listed(String uuid, String profile) {}

  /** A card's elements, and those of each of its instances. */
  private record Card(
      String pci, Map<String, String> fields, List<Map<String, String>> instances) {}

  private NvidiaSmi() {}

  /** Knows nothing if nvidia-smi is missing, fails or hangs. It only ever adds to what is known. */
  static NvidiaSmi ask(Host host, Callable<ProcessTable> processes, Deadline deadline) {
    try {
      List<Command> ways = SmiProgram.waysToRun(host);
      if (ways.isEmpty()
          || Nvidia.anyIsSuspended(host)
          || SmiProgram.anEarlierOneIsStuck(
              host, deadline.call("reading the process list", processes))) {
        return new NvidiaSmi();
      }
      for (Command way : ways) {
        // Side by side, since each may take seconds to start.
        Future<Command.Result> query =
            deadline.start(
                () ->
                    host.run(
                        SmiProgram.with(way, List.of("-q", "-x")).keeping(Excerpt.matching(USED)),
                        deadline));
        Command.Result list =
            host.run(SmiProgram.with(way, List.of("-L")).keeping(Excerpt.WHOLE), deadline);
        // The wait goes past the deadline, so that one which hangs has been ended by then.
        Command.Result xml = deadline.plus(Duration.ofSeconds(1)).await("nvidia-smi", query);
        // It fails if any one GPU is lost, and still tells of the others.
        if (list.exitCode() < SmiProgram.NOT_STARTED) {
          return parse(list.out(), xml.out());
        }
      }
      return new NvidiaSmi();
    } catch (IOException | UncheckedIOException e) {
      return new NvidiaSmi();
    }
  }

  /**
   * The list has the UUIDs and the XML has GI and CI; the device's number on its card joins them.
   */
  static NvidiaSmi parse(String list, String xml) {
    NvidiaSmi known = new NvidiaSmi();
    String parent = "";
    for (Matcher line = LISTED.matcher(list); line.find(); ) {
      if (line.group(1) == null) {
        parent = line.group(3);
      } else {
        known.listed.put(parent + " " + line.group(2), new Listed(line.group(3), line.group(1)));
      }
    }
    Card card = null;
    Map<String, String> fields = new HashMap<>();
    for (Matcher element = USED.matcher(xml); element.find(); ) {
      if (element.group("id") != null) {
        fields = new HashMap<>();
        card = new Card(SmiProgram.address(element.group("id")), fields, new ArrayList<>());
      } else if (element.group("field") != null) {
        // A card's own come before those of the same name in its processes.
        fields.putIfAbsent(element.group("field"), element.group("value").strip());
      } else if (card != null) {
        switch (element.group("edge")) {
          case "mig_device" -> {
            fields = new HashMap<>();
            card.instances().add(fields);
          }
          case "/mig_device" -> fields = card.fields();
          default -> {
            known.cards.add(card);
            card = null;
          }
        }
      }
    }
    return known;
  }

  /** A process's name could spell out a second card or instance, so neither of two is believed. */
  private static <T> Optional<T> only(Stream<T> candidates) {
    List<T> all = candidates.toList();
    return all.size() == 1 ? Optional.of(all.get(0)) : Optional.empty();
  }

  private Optional<Card> card(String pci) {
    return only(cards.stream().filter(card -> card.pci().equals(pci)));
  }

  Optional<Integer> minorOf(String pci) {
    return card(pci)
        .map(card -> card.fields().get("minor_number"))
        .filter(minor -> minor.matches("\\d{1,3}"))
        .map(Integer::valueOf);
  }

  boolean isMigWithoutInstances(String pci) {
    return card(pci)
        .filter(
            card ->
                "Enabled".equals(card.fields().get("current_mig")) && card.instances().isEmpty())
        .isPresent();
  }

  /** An instance, with the names that are known of it. */
  Gpu.Mig instance(String pci, int gi, int ci) {
    return card(pci)
        .flatMap(card -> names(card, gi, ci))
        .map(
            names ->
                new Gpu.Mig(
                    gi, ci, names.uuid(), names.profile().isEmpty() ? null : names.profile()))
        .orElse(new Gpu.Mig(gi, ci, null));
  }

  private Optional<Listed> names(Card card, int gi, int ci) {
    return only(card.instances().stream()
            .filter(
                its ->
                    String.valueOf(gi).equals(its.get("gpu_instance_id"))
                        && String.valueOf(ci).equals(its.get("compute_instance_id"))))
        .map(its -> its.get("index"))
        .flatMap(
            index ->
                only(card.instances().stream().map(its -> its.get("index")).filter(index::equals)))
        .map(index -> listed.get(card.fields().get("uuid") + " " + index));
  }
}
