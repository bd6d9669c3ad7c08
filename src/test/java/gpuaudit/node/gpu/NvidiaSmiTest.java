package gpuaudit.node.gpu;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Gpu;
import org.junit.jupiter.api.Test;

class NvidiaSmiTest {
  @Test
  void migUuidsAreJoinedToTheirInstances() {
    String list =
        """
        GPU 0: NVIDIA A30 (rev a1) (UUID: GPU-one)
          MIG 1g.6gb      Device  0: (UUID: MIG-first)
          MIG 1c.3g.20gb Device 1: (UUID: MIG-second)
        GPU 1: NVIDIA A30 (UUID: GPU-two)
        """;
    String instance =
        "<mig_device><index>%d</index><gpu_instance_id>%d</gpu_instance_id><compute_instance_id>0</compute_instance_id></mig_device>";
    String xml =
        "<!DOCTYPE nvidia_smi_log SYSTEM \"nvsmi_device_v12.dtd\"><nvidia_smi_log><gpu"
            + " id=\"00000000:3B:00.0\"><mig_devices>"
            + instance.formatted(0, 5)
            + instance.formatted(1, 2)
            + "</mig_devices><uuid>GPU-one</uuid><minor_number>2</minor_number></gpu><gpu"
            + " id=\"0000C3A1:00:00.0\"><mig_devices>None</mig_devices><minor_number>0</minor_number></gpu></nvidia_smi_log>";
    NvidiaSmi smi = NvidiaSmi.parse(list, xml);
    assertThat(smi.instance("0000:3b:00.0", 2, 0))
        .isEqualTo(new Gpu.Mig(2, 0, "MIG-second", "1c.3g.20gb"));
    assertThat(smi.minorOf("0000:3b:00.0")).contains(2);
    assertThat(smi.minorOf("c3a1:00:00.0")).contains(0);
    assertThat(NvidiaSmi.parse("", "No devices were found").minorOf("0000:3b:00.0")).isEmpty();
  }
}
