package gpuaudit.node.gpu;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.Aliases;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.TestHost;
import gpuaudit.host.bundle.Bundle;
import gpuaudit.host.bundle.RecordingHost;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.ProcessTable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class NvidiaSmiExcerptTest {
  private static final String PCI = "0000:3b:00.0";
  private static final String LIST =
      "GPU 0: A30 (UUID: GPU-one)\n  MIG 1g.6gb Device 0: (UUID: MIG-first)\n";
  private static final String XML =
      """
      <?xml version="1.0" ?>
      <!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
      <nvidia_smi_log>
        <gpu id="00000000:3B:00.0">
          <mig_devices>
            <mig_device>
              <index>0</index><gpu_instance_id>5</gpu_instance_id>
              <compute_instance_id>0</compute_instance_id><fb_memory_usage>SECRET</fb_memory_usage>
            </mig_device>
          </mig_devices>
          <serial>SECRET</serial><uuid>GPU-one</uuid><minor_number> 2 </minor_number>
          <gpu_part_number>SECRET</gpu_part_number>
          <processes>
            <process_info>
              <gpu_instance_id>9</gpu_instance_id>
              <process_name>SECRET &lt;minor_number&gt;7&lt;/minor_number&gt;</process_name>
            </process_info>
          </processes>
        </gpu>
      </nvidia_smi_log>
      """;

  @TempDir Path root;

  static Stream<Arguments> outputs() {
    return Stream.of(
        Arguments.of(Named.of("a card with MIG", XML), "2 MIG-first"),
        Arguments.of(Named.of("CRLF", XML.replace("\n", "\r\n")), "2 MIG-first"),
        Arguments.of(Named.of("no minor", XML.replace(" 2 ", "N/A")), "null MIG-first"),
        Arguments.of(Named.of("cut short", XML.replace("</gpu>", "")), "null null"),
        Arguments.of(
            Named.of(
                "a process name that is no XML",
                XML.replace("SECRET &lt;", "SECRET \u0001\uFFFD & <")),
            "2 MIG-first"),
        Arguments.of(
            Named.of(
                "a process name that spells an instance",
                XML.replace("SECRET &lt;", "<mig_device><index>0</index></mig_device>")),
            "2 null"),
        Arguments.of(Named.of("no XML", "SECRET failed"), "null null"));
  }

  private static String known(Host host) {
    NvidiaSmi smi =
        NvidiaSmi.ask(
            host,
            () -> new ProcessTable(List.of(), Instant.EPOCH, Set.of()),
            Deadline.in(Duration.ofMinutes(1)));
    return smi.minorOf(PCI).orElse(null) + " " + smi.instance(PCI, 5, 0).uuid();
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("outputs")
  void itReadsTheSameAndKeepsNoSecret(String xml, String expected) throws IOException {
    RecordingHost host =
        new RecordingHost(
            new TestHost(root).prints("nvidia-smi -L", LIST).prints("nvidia-smi -q", xml).host());
    assertThat(known(host)).isEqualTo(expected);

    Host replay =
        host.bundle(
                new Bundle.Manifest(Bundle.FORMAT, "0.1.0", ProbeMode.NONE, Settings.DEFAULT),
                Aliases.NONE)
            .host();
    assertThat(known(replay)).isEqualTo(expected);
    Command query = Command.of(Path.of("nvidia-smi"), List.of("-q", "-x"), Map.of());
    assertThat(replay.run(query, Deadline.in(Duration.ZERO)).out()).doesNotContain("SECRET");
  }
}
