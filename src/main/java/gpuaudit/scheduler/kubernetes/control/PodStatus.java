package gpuaudit.scheduler.kubernetes.control;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.scheduler.canary.CanarySource.State;
import gpuaudit.scheduler.canary.CanarySource.Wait;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Reads from a pod's status how far it is from starting. Pure. */
final class PodStatus {
  private static final Set<String> HOPELESS =
      Set.of("ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError");

  private PodStatus() {}

  static State stateOf(JsonNode status) {
    String phase = status.path("phase").asText();
    if (phase.matches("Failed|Succeeded")) {
      return new State(Wait.ENDED, reason(status) + ". Its image needs /bin/sh and sleep");
    }
    if (phase.equals("Running")) {
      return new State(Wait.STARTED, "");
    }
    if (HOPELESS.contains(status.at("/containerStatuses/0/state/waiting/reason").asText())) {
      return new State(Wait.HOPELESS, reason(status));
    }

    return new State(
        status.findValuesAsText("reason").contains("ContainerCreating")
            ? Wait.UNSEEN
            : Wait.UNMATCHED,
        reason(status));
  }

  /** In the words of the container's state, or else of the pod's, or else of the scheduler. */
  private static String reason(JsonNode status) {
    List<JsonNode> places =
        new ArrayList<>(status.at("/containerStatuses/0/state").valueStream().toList());
    places.add(0, status);
    status.path("conditions").valueStream().forEach(places::add);
    return places.stream()
        .filter(place -> place.has("reason"))
        .findFirst()
        .map(
            place ->
                place.path("reason").asText()
                    + (place.has("message") ? ": " + place.path("message").asText() : ""))
        .orElse("no reason is given")
        .replaceFirst("[.\\s]+$", "");
  }
}
