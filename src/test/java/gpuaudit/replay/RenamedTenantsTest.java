package gpuaudit.replay;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.Tuple;

/** Whatever a tenant calls its container, pod or unit, a node that leaks is never OK. */
class RenamedTenantsTest {
  private static final Pattern UNIT = Pattern.compile("/([\\w-]+)\\.service");

  /** Names that monitors have, or that sound as if they might. */
  private static final List<String> WELL_KNOWN =
      List.of(
          "dcgm-exporter",
          "dcgm-exporter-x7k2p",
          "nvidia-dcgm",
          "nv-hostengine",
          "cadvisor",
          "node-exporter",
          "onnx-exporter",
          "gpu-audit",
          "gpu-audit-probe",
          "nvidia-device-plugin",
          "nvidia-cuda-mps",
          "nvidia-smi");

  /** {@code name} is that of a container, a pod or a unit in the fixture. */
  record Tenant(Fixture fixture, String name) {}

  @Provide
  Arbitrary<Tenant> tenants() throws IOException {
    List<Tenant> tenants = new ArrayList<>();
    for (Fixture fixture : Fixture.all()) {
      String expected = Files.readString(fixture.directory().resolve(Fixture.EXPECTED));
      if (expected.matches(
          "(?s).*finding (gpu-leak|shared-gpu|foreign-holder|service-on-gpu|outside-job) .*")) {
        accused(fixture).distinct().forEach(name -> tenants.add(new Tenant(fixture, name)));
      }
    }
    assertThat(tenants).map(Tenant::name).contains("sly", "onnx-exporter", "triton");
    return Arbitraries.of(tenants);
  }

  private static Stream<String> accused(Fixture fixture) {
    Report report = new Replay(fixture.directory()).scan();
    return report.findings().stream()
        .flatMap(
            finding -> {
              String job = Objects.toString(finding.job(), "");
              String text = finding.message() + " " + finding.evidence();
              return Stream.of(
                      Stream.of(job)
                          .filter(id -> id.matches("(docker|podman):.*"))
                          .map(id -> id.split(":")[1]),
                      Stream.of(job)
                          .filter(id -> id.startsWith("kubernetes:"))
                          .map(id -> id.split("/")[1]),
                      Pattern.compile("of container (\\S+) \\(user")
                          .matcher(text)
                          .results()
                          .map(found -> found.group(1)),
                      UNIT.matcher(text).results().map(found -> found.group(1)))
                  .flatMap(names -> names);
            });
  }

  @Provide
  Arbitrary<String> names() {
    return Arbitraries.frequencyOf(
        Tuple.of(3, Arbitraries.of(WELL_KNOWN)),
        Tuple.of(1, Arbitraries.strings().withCharRange('a', 'z').ofLength(9)));
  }

  @Property(tries = 200, seed = "20261231", shrinking = ShrinkingMode.OFF)
  void noNameExcusesALeak(@ForAll("tenants") Tenant tenant, @ForAll("names") String name)
      throws IOException {
    // As a unit, as Docker and Podman name a container, and as the runtime names a pod.
    Pattern place =
        Pattern.compile(
            "(?<=/)%1$s(?=\\.service)|(?<=Name\\\\\":\\\\\"/?|names\\\\\":\\[\\\\\"|sandbox-name\\\\\":\\\\\")%1$s(?=\\\\\")"
                .formatted(Pattern.quote(tenant.name())));
    Path dir = Files.createTempDirectory("renamed");
    try {
      for (String file : Fixture.BUNDLE_FILES) {
        Files.writeString(
            dir.resolve(file),
            place
                .matcher(Files.readString(tenant.fixture().directory().resolve(file)))
                .replaceAll(name));
      }
      assertThat(dir.resolve("first.jsonl")).content().contains(name);

      Report before = new Replay(tenant.fixture().directory()).scan();
      Report after = new Replay(dir).scan();

      assertThat(after.status())
          .as("%s", after.text())
          .isNotEqualTo(Status.OK)
          .isEqualTo(before.status());
      assertThat(after.findings()).as("%s", after.text()).hasSameSizeAs(before.findings());
    } finally {
      for (String file : Fixture.BUNDLE_FILES) {
        Files.deleteIfExists(dir.resolve(file));
      }
      Files.delete(dir);
    }
  }
}
