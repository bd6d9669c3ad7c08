package gpuaudit.command.accept;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.JobId;
import gpuaudit.scheduler.Submitter;
import gpuaudit.scheduler.kubernetes.control.Kubectl;
import gpuaudit.scheduler.kubernetes.control.Offer;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Starts canary pods, collects their answers, and sees to it that none is left behind. */
final class CanaryPods implements AutoCloseable {
  private static final long POLL_MILLIS = 500;
  private static final Duration ONE_CALL = Duration.ofSeconds(30);
  private static final Pattern ADMISSION =
      Pattern.compile(
          "violates PodSecurity|denied (the )?request|security context constraint|exceeded quota");
  private static final Set<String> HOPELESS =
      Set.of("ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError");

  private final Kubectl admin;
  private final Kubectl tenant;
  private final CanaryPod writer;
  private final Deadline deadline;
  private final Consumer<String> progress;

  /** After this many seconds from now, the cluster itself ends them. */
  private final long lifetime;

  private final Map<String, CanaryRun> runs = new LinkedHashMap<>();
  private final Map<String, String> logs = new HashMap<>();
  private final Set<Offer> templates = new HashSet<>();
  private @Nullable String ownerUid;
  private boolean restricted;
  private boolean closed;

  /** {@code tenant} makes the pods, and {@code admin} does all else. */
  CanaryPods(
      Kubectl admin,
      Kubectl tenant,
      CanaryPod writer,
      Deadline deadline,
      Consumer<String> progress) {
    this.admin = admin;
    this.tenant = tenant;
    this.writer = writer;
    this.deadline = deadline;
    this.progress = progress;
    lifetime = deadline.plus(ONE_CALL).millisLeft() / 1000;
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
  }

  List<CanaryRun> runs() {
    return List.copyOf(runs.values());
  }

  /** Synchronized with {@link #close}, so that nothing is made after everything is deleted. */
  synchronized CanaryRun submit(@Nullable Offer offer, CanaryPod.Trick trick) {
    String name = writer.test() + "-" + runs.size();
    CanaryRun run =
        new CanaryRun(new Canary(offer == null ? 0 : 1, false), () -> logs.getOrDefault(name, ""));
    runs.put(name, run);
    try {
      if (closed || deadline.passed()) {
        run.end(run.verdict());
        return run;
      }
      if (runs.size() == 1) {
        makeOwner();
      }
      if (offer != null && offer.byClaim() && templates.add(offer)) {
        create(admin, writer.claimTemplate(offer));
      }
      String namespace =
          createPod(writer.pod(name, offer, trick, lifetime)).at("/metadata/namespace").asText();
      run.submitted(new JobId("kubernetes", namespace + "/" + name + "/" + CanaryPod.CONTAINER));
    } catch (Submitter.Refused e) {
      run.end(
          CanaryRun.CaseResult.skipped(
              Cause.REFUSED, "The cluster refuses such a pod: " + e.getMessage() + "."));
    } catch (IOException e) {
      run.end(
          CanaryRun.CaseResult.unknown(
              Cause.SUBMIT_FAILED, "The pod could not be created: " + Errors.reason(e) + "."));
    }
    return run;
  }

  private void makeOwner() {
    try {
      ownerUid = create(admin, writer.owner(lifetime)).at("/metadata/uid").asText();
    } catch (IOException e) {
      progress.accept(
          "if gpu-audit is killed, its pods will end but stay listed: " + Errors.reason(e));
    }
  }

  /** A canary has what the namespace lets any tenant have, since root gets past file modes. */
  private JsonNode createPod(ObjectNode pod) throws IOException {
    if (!restricted) {
      try {
        return create(tenant, pod);
      } catch (Submitter.Refused e) {
        if (!String.valueOf(e.getMessage()).contains("PodSecurity \"restricted")) {
          throw e;
        }
        restricted = true;
      }
    }
    CanaryPod.restrict(pod.withObject("/spec/containers/0"));
    return create(tenant, pod);
  }

  private JsonNode create(Kubectl kubectl, ObjectNode object) throws IOException {
    if (ownerUid != null) {
      object
          .withObject("/metadata")
          .putArray("ownerReferences")
          .addObject()
          .put("apiVersion", "batch/v1")
          .put("kind", "Job")
          .put("name", writer.test())
          .put("uid", ownerUid);
    }
    Command.Result result =
        kubectl.run(
            List.of("create", "--validate=false", "--output=json", "--filename=-"),
            object.toString(),
            deadline.atMost(ONE_CALL));
    if (result.finished() && !result.succeeded() && ADMISSION.matcher(result.err()).find()) {
      throw new Submitter.Refused(
          result
              .err()
              .strip()
              .replaceAll("\\s+", " ")
              .replaceFirst(".*\"STDIN\": (.* is forbidden: )?", ""));
    }
    return Json.parse(result.outOrThrow(), "kubectl create");
  }

  /** Waits for the open ones to answer, and returns those that did. The others are ended. */
  List<CanaryRun> awaitAnswers(Duration patience) throws IOException {
    Deadline limit = deadline.atMost(patience);
    Set<String> told = new HashSet<>();
    while (true) {
      Map<String, JsonNode> pods = pods();
      boolean late = limit.passed();
      for (Map.Entry<String, CanaryRun> each : runs.entrySet()) {
        CanaryRun run = each.getValue();
        if (run.isOpen() && !run.hasAnswered()) {
          follow(each.getKey(), run, pods.get(each.getKey()), late)
              .filter(told::add)
              .ifPresent(reason -> progress.accept("waiting for a canary to start: " + reason));
        }
      }
      List<CanaryRun> open = runs().stream().filter(CanaryRun::isOpen).toList();
      if (open.stream().allMatch(CanaryRun::hasAnswered)) {
        return open;
      }
      limit.pause(POLL_MILLIS);
    }
  }

  /** Takes a pod's answer if it has one. Returns what holds it back, if anything does. */
  private Optional<String> follow(String name, CanaryRun run, @Nullable JsonNode pod, boolean late)
      throws IOException {
    JsonNode status = pod == null ? null : pod.path("status");
    if (status == null || status.path("phase").asText().matches("Failed|Succeeded")) {
      run.end(
          CanaryRun.CaseResult.unknown(
              Cause.CANARY_ENDED,
              run.title()
                  + " ended before it could be audited: "
                  + (status == null ? "it was deleted" : reason(status))
                  + ". Its image needs /bin/sh and sleep."));
      return Optional.empty();
    }
    if (status.path("phase").asText().equals("Running")) {
      logs.put(
          name,
          admin
              .run(
                  List.of("logs", name, "--container=" + CanaryPod.CONTAINER),
                  "",
                  Deadline.in(ONE_CALL))
              .out());
      if (late && !run.hasAnswered()) {
        run.giveUp(Optional.empty());
      }
      return Optional.empty();
    }
    String reason = reason(status);
    if (late
        || HOPELESS.contains(status.at("/containerStatuses/0/state/waiting/reason").asText())) {
      run.giveUp(Optional.of(new Submitter.State(Submitter.Wait.HELD, reason)));
    }
    return Optional.of(reason).filter(text -> text.contains(": "));
  }

  /** In the words of the container's state, or else of the pod's, or else of the scheduler. */
  private static String reason(JsonNode status) {
    List<JsonNode> places =
        new ArrayList<>(Json.items(status.at("/containerStatuses/0/state")).toList());
    places.add(0, status);
    Json.items(status.path("conditions")).forEach(places::add);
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

  private Map<String, JsonNode> pods() throws IOException {
    Map<String, JsonNode> pods = new HashMap<>();
    admin
        .list(Deadline.in(ONE_CALL), "pods", selector())
        .forEach(pod -> pods.put(pod.at("/metadata/name").asText(), pod));
    return pods;
  }

  /** Deletes them all, and says whether they have gone in time. */
  boolean release(Duration patience) throws IOException {
    close();
    Deadline limit = deadline.atMost(patience).plus(Duration.ofSeconds(5));
    while (!pods().isEmpty()) {
      if (!limit.pause(POLL_MILLIS)) {
        return false;
      }
    }
    return true;
  }

  /** By label, which also finds a pod whose creation we never heard of. */
  @Override
  public synchronized void close() {
    if (closed || runs.isEmpty()) {
      closed = true;
      return;
    }
    closed = true;
    String kinds =
        "pods"
            + (templates.isEmpty() ? "" : ",resourceclaimtemplates")
            + (ownerUid == null ? "" : ",jobs");
    try {
      admin
          .run(List.of("delete", kinds, selector(), "--wait=false"), "", Deadline.in(ONE_CALL))
          .outOrThrow();
    } catch (IOException e) {
      progress.accept(
          "the canaries could not be deleted, and will end by themselves: " + Errors.reason(e));
    }
  }

  private String selector() {
    return "--selector=" + CanaryPod.LABEL + "=" + writer.test();
  }
}
