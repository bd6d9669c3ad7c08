package gpuaudit.collect.gpu;

import gpuaudit.evidence.Gpu;
import gpuaudit.host.Aliases;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import javax.xml.parsers.DocumentBuilder;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;
import org.xml.sax.InputSource;
import org.xml.sax.SAXException;
import org.xml.sax.helpers.DefaultHandler;

/** What only nvidia-smi can tell: MIG UUIDs, and the minor under drivers that don't show it. */
final class NvidiaSmi {
  private static final Pattern LISTED =
      Pattern.compile(
          "(?m)^(?:GPU \\d+: .*|\\s+MIG (\\S*).*Device\\s+(\\d+): )\\(UUID: (\\S+)\\)\\s*$");

  /** The elements that we read. The rest of the XML names processes and serial numbers. */
  private static final Pattern USED =
      Pattern.compile(
          "</?(gpu|mig_device)(\\s[^>]*)?>"
              + "|<(minor_number|uuid|index|gpu_instance_id|compute_instance_id)>[^<]*</\\3>");

  private final Map<String, Integer> minors = new HashMap<>();
  private final Map<String, Listed> instances = new HashMap<>();

  private record Listed(String uuid, String profile) {}

  private NvidiaSmi() {}

  /** Knows nothing if nvidia-smi is missing, fails or hangs. It only ever adds names. */
  static NvidiaSmi ask(Host host, Deadline deadline) {
    try {
      Path program = host.require("nvidia-smi", List.of());
      Command list = Command.of(program, List.of("-L"), Map.of()).keeping(Excerpt.WHOLE);
      Command query =
          Command.of(program, List.of("-q", "-x"), Map.of()).keeping(Excerpt.of(NvidiaSmi::used));
      return parse(host.run(list, deadline).outOrThrow(), host.run(query, deadline).outOrThrow());
    } catch (IOException e) {
      return new NvidiaSmi();
    }
  }

  /**
   * The list has the UUIDs and the XML has GI and CI; the device's number on its card joins them.
   */
  static NvidiaSmi parse(String list, String xml) throws IOException {
    Map<String, Listed> listed = new HashMap<>();
    String card = "";
    for (Matcher line = LISTED.matcher(list); line.find(); ) {
      if (line.group(1) == null) {
        card = line.group(3);
      } else {
        listed.put(card + " " + line.group(2), new Listed(line.group(3), line.group(1)));
      }
    }
    NvidiaSmi known = new NvidiaSmi();
    for (Element gpu : children(document(xml), "gpu")) {
      String pci =
          gpu.getAttribute("id")
              .toLowerCase(Locale.ROOT)
              .replaceFirst("^0+(?=\\p{XDigit}{4,}:)", "");
      if (text(gpu, "minor_number").matches("\\d{1,3}")) {
        known.minors.put(pci, Integer.valueOf(text(gpu, "minor_number")));
      }
      for (Element instance : children(gpu, "mig_device")) {
        Listed names = listed.get(text(gpu, "uuid") + " " + text(instance, "index"));
        if (names != null) {
          known.instances.put(
              pci
                  + "/"
                  + text(instance, "gpu_instance_id")
                  + "/"
                  + text(instance, "compute_instance_id"),
              names);
        }
      }
    }
    return known;
  }

  Optional<Integer> minorOf(String pci) {
    return Optional.ofNullable(minors.get(pci));
  }

  /** An instance, with the names that are known of it. */
  Gpu.Mig instance(String pci, int gi, int ci) {
    Listed names = instances.get(pci + "/" + gi + "/" + ci);
    return names == null
        ? new Gpu.Mig(gi, ci, null)
        : new Gpu.Mig(gi, ci, names.uuid(), names.profile().isEmpty() ? null : names.profile());
  }

  private static String used(String xml, Aliases aliases) {
    try {
      String root = document(xml).getTagName();
      return "<"
          + root
          + ">\n"
          + Excerpt.matching(USED).keep().apply(xml, aliases)
          + "</"
          + root
          + ">\n";
    } catch (IOException notXml) {
      return "";
    }
  }

  private static Element document(String xml) throws IOException {
    try {
      DocumentBuilder parser = DocumentBuilderFactory.newInstance().newDocumentBuilder();
      // The DOCTYPE names a DTD that NVIDIA doesn't ship. Nothing outside the text is ever read.
      parser.setEntityResolver((publicId, systemId) -> new InputSource(new StringReader("")));
      parser.setErrorHandler(new DefaultHandler());
      return parser.parse(new InputSource(new StringReader(xml))).getDocumentElement();
    } catch (ParserConfigurationException | SAXException e) {
      throw new IOException("nvidia-smi printed no valid XML", e);
    }
  }

  private static List<Element> children(Element parent, String tag) {
    NodeList found = parent.getElementsByTagName(tag);
    return IntStream.range(0, found.getLength()).mapToObj(i -> (Element) found.item(i)).toList();
  }

  /** A card's own fields, not those of the same name in its instances. */
  private static String text(Element parent, String tag) {
    return children(parent, tag).stream()
        .filter(child -> child.getParentNode().isSameNode(parent))
        .map(child -> child.getTextContent().strip())
        .findFirst()
        .orElse("");
  }
}
