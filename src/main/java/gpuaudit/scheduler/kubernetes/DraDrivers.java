package gpuaudit.scheduler.kubernetes;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Problem;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a claim's device is good for. The kubelet does not record that, but NVIDIA's drivers do. */
final class DraDrivers {
  private static final String NVIDIA = "gpu.nvidia.com";

  /** Its daemon gets every GPU, to join their memory across nodes. A tenant's claim gets none. */
  private static final String COMPUTE_DOMAIN = "compute-domain.nvidia.com";

  private static final String RESULTS = "/status/allocation/devices/results";

  private final Host host;
  private final Path checkpoint;
  private @Nullable JsonNode claims;
  private @Nullable String failure;

  DraDrivers(Host host, Path kubeletRoot) {
    this.host = host;
    checkpoint = kubeletRoot.resolve("plugins/" + NVIDIA + "/checkpoint.json");
  }

  /** Kubernetes grants adminAccess only in a namespace that an admin has labelled for it. */
  Booking.Kind kindOf(String driver, String claim, JsonNode device) {
    if (driver.equals(COMPUTE_DOMAIN)
        || (driver.equals(NVIDIA)
            && adminResults(claims().path(claim))
                .anyMatch(result -> result.path("device").equals(device.path("DeviceName"))))) {
      return Booking.Kind.ACCESS;
    }
    if (device.hasNonNull("ShareID")) {
      return Booking.Kind.PART;
    }
    return driver.equals(NVIDIA) && failure != null ? Booking.Kind.UNKNOWN : Booking.Kind.WHOLE;
  }

  /** For when a GPU has a claim of an unknown kind, and another owner. */
  Problem doubt(List<Gpu> gpus) {
    return Booking.doubt(
        "Several pods have %s, and whether all but one have only adminAccess is unknown: %s."
            .formatted(Gpu.describe(gpus), failure),
        "Look at `kubectl get resourceclaims -A -o yaml`, and restart the DRA driver.");
  }

  private JsonNode claims() {
    if (claims == null) {
      claims = MissingNode.getInstance();
      try {
        if (host.exists(checkpoint)) {
          claims =
              prepared(
                  Json.read(host, checkpoint, Excerpt.ofJson((whole, aliases) -> used(whole))));
        }
      } catch (IOException | UncheckedIOException e) {
        failure = Errors.reason(e);
      }
    }
    return claims;
  }

  private static JsonNode prepared(JsonNode checkpoint) {
    return checkpoint.path(checkpoint.has("v2") ? "v2" : "v1").path("preparedClaims");
  }

  private static Stream<JsonNode> adminResults(JsonNode claim) {
    return claim.at(RESULTS).valueStream().filter(result -> result.path("adminAccess").asBoolean());
  }

  private static JsonNode used(JsonNode whole) {
    ObjectNode kept = Json.only(whole);
    for (Map.Entry<String, JsonNode> claim : prepared(whole).properties()) {
      for (JsonNode result : adminResults(claim.getValue()).toList()) {
        kept.withObject("/v2/preparedClaims")
            .withObjectProperty(claim.getKey())
            .withArray(RESULTS)
            .add(Json.only(result, "device", "adminAccess"));
      }
    }
    return kept;
  }
}
