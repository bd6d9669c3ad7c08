package gpuaudit.scheduler.kubernetes;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Problem;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.scheduler.cdi.PassedNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The claims that the kubelet has prepared for pods, by Dynamic Resource Allocation.
 *
 * @param unread the file's text, if its layout is none that we know
 */
record DraState(Path file, List<JsonNode> claims, String unread) {
  static final String NAME = "dra_manager_state";

  private static final Pattern GPU_DRIVER = Pattern.compile("(?i).*(gpu|gaudi).*");
  private static final Pattern UID =
      Pattern.compile("\\p{XDigit}{8}(?:-?\\p{XDigit}{4}){3}-?\\p{XDigit}{12}");

  /** A damaged file could have had any pod in it. */
  static DraState read(Host host, Path root) throws IOException {
    Path file = root.resolve(NAME);
    Optional<String> text = host.read(file, Excerpt.of((whole, aliases) -> used(whole)));
    if (text.isEmpty()) {
      return new DraState(file, List.of(), "");
    }
    Optional<List<JsonNode>> claims = claims(Json.parse(text.get(), file.toString()));
    return new DraState(file, claims.orElse(List.of()), claims.isPresent() ? "" : text.get());
  }

  /** Since Kubernetes 1.32 the list is in a string of JSON. In 1.31 it is the field Entries. */
  private static Optional<List<JsonNode>> claims(JsonNode state) throws IOException {
    JsonNode list =
        state.path("Data").isTextual()
            ? Json.parse(state.path("Data").asText(), "its Data").path("ClaimInfoStateList")
            : state.path("entries").isArray() ? state.path("entries") : state.path("Entries");
    List<JsonNode> claims = list.valueStream().toList();
    return list.isMissingNode() || !claims.stream().allMatch(claim -> claim.has("DriverState"))
        ? Optional.empty()
        : Optional.of(claims);
  }

  List<Booking> bookings(String pod, Cdi cdi, Inventory inventory, DraDrivers drivers)
      throws IOException {
    if (unread.contains(pod)) {
      throw new IOException("its pod has a DRA claim, and the layout of " + file + " is not known");
    }
    List<Booking> bookings = new ArrayList<>();
    for (int i = 0; i < claims.size(); i++) {
      if (!claims.get(i).path("PodUIDs").has(pod)) {
        continue;
      }
      for (Map.Entry<String, JsonNode> driver : claims.get(i).path("DriverState").properties()) {
        for (JsonNode device : driver.getValue().path("Devices")) {
          String uid = claims.get(i).path("ClaimUID").asText();
          // A driver's names for its devices are its own affair. The CDI specs say what they are.
          List<String> names = Json.texts(device.path("CDIDeviceIDs"));
          List<List<Gpu>> units = PassedNode.gpus(cdi.nodesOfAll(names), inventory);
          Problem doubt = units.isEmpty() ? doubt(names, cdi) : null;
          if (doubt != null && GPU_DRIVER.matcher(driver.getKey()).matches()) {
            units = List.of(List.of());
          }
          if (doubt != null || !units.isEmpty()) {
            Booking.Kind kind = drivers.kindOf(driver.getKey(), uid, device);
            bookings.add(new Booking(file, "claim " + i, units, kind, doubt));
          }
        }
      }
    }
    return bookings;
  }

  private static @Nullable Problem doubt(List<String> names, Cdi cdi) {
    for (String name : names) {
      if (cdi.nodes(name).isEmpty()) {
        return Booking.doubt(
            "no CDI spec has " + name + ", which its pod has claimed",
            "Check that the DRA driver keeps its specs in /var/run/cdi, and restart it.");
      }
    }
    return null;
  }

  /** What a bundle keeps: no name of a claim, a namespace or a pool. */
  static String used(String text) {
    try {
      JsonNode state = Json.parse(text, "");
      ObjectNode kept = Json.only(state);
      Optional<List<JsonNode>> claims = claims(state);
      if (claims.isPresent()) {
        kept.set("Entries", Json.array(claims.get().stream().map(DraState::used)));
      } else {
        Stream<String> uids = UID.matcher(text).results().map(MatchResult::group);
        kept.put("Pods", uids.collect(Collectors.joining(" ")));
      }
      return kept.toString();
    } catch (IOException e) {
      return "not JSON";
    }
  }

  private static JsonNode used(JsonNode claim) {
    ObjectNode kept = Json.only(claim, "ClaimUID", "PodUIDs");
    ObjectNode drivers = kept.putObject("DriverState");
    for (Map.Entry<String, JsonNode> driver : claim.path("DriverState").properties()) {
      ArrayNode devices = drivers.putObject(driver.getKey()).putArray("Devices");
      for (JsonNode device : driver.getValue().path("Devices")) {
        devices.add(Json.only(device, "CDIDeviceIDs", "ShareID", "DeviceName"));
      }
    }
    return kept;
  }
}
