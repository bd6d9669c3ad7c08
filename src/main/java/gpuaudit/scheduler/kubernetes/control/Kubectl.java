package gpuaudit.scheduler.kubernetes.control;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.Json;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Runs the admin's own kubectl, with the admin's own credentials. */
public record Kubectl(Host host, Path program, List<String> options) {

  /** {@code options}, such as --context=prod, go into every command. */
  public static Kubectl find(Host host, List<String> options) throws IOException {
    // Admins keep one for each version of their clusters, and choose by PATH.
    List<Path> path =
        Words.split(host.variable("PATH").orElse(""), ':').stream().map(Path::of).toList();
    return new Kubectl(host, host.require("kubectl", path), options);
  }

  public Kubectl with(List<String> more) {
    return new Kubectl(host, program, Lists.concat(options, more));
  }

  /** The program and its options, for whoever runs it in another way. */
  public List<String> words() {
    return Lists.concat(List.of(program.toString()), options);
  }

  public Command.Result run(List<String> arguments, String input, Deadline deadline)
      throws IOException {
    Map<String, String> environment = new HashMap<>(System.getenv());
    // It does not run in our working directory.
    environment.computeIfPresent(
        "KUBECONFIG",
        (name, files) ->
            Words.split(files, ':').stream()
                .map(file -> Path.of(file).toAbsolutePath().toString())
                .collect(Collectors.joining(":")));
    List<String> all = Lists.concat(options, arguments);
    return host.run(Command.of(program, all, environment).reading(input), deadline);
  }

  /** The objects that {@code kubectl get} lists for these arguments. */
  public List<JsonNode> list(Deadline deadline, String... arguments) throws IOException {
    List<String> all = Lists.concat(List.of("get", "--output=json"), List.of(arguments));
    return Json.parse(run(all, "", deadline).outOrThrow(), "kubectl get")
        .path("items")
        .valueStream()
        .toList();
  }

  /** A line for each object, with its fields parted by tabs. A large cluster's JSON is too much. */
  List<List<String>> table(Deadline deadline, List<String> arguments, String... fields)
      throws IOException {
    String row =
        Stream.of(fields).map(field -> "{" + field + "}").collect(Collectors.joining("{\"\\t\"}"));
    List<String> all =
        Lists.concat(
            List.of("get", "--output=jsonpath={range .items[*]}" + row + "{\"\\n\"}{end}"),
            arguments);
    return run(all, "", deadline)
        .outOrThrow()
        .lines()
        .map(line -> List.of(line.split("\t", -1)))
        .filter(line -> line.size() == fields.length)
        .toList();
  }
}
