package gpuaudit.scheduler.htcondor;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.Nodes;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.scheduler.Diagnoses;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HidingTest {
  private static final Inventory TWO = Nodes.inventory(0, 0, 1);

  /** Null leaves a knob out, as a release that lacks it does. */
  private static Map<String, Tools.Knob> knobs(String hide, String base) {
    Map<String, Tools.Knob> knobs = new HashMap<>();
    Optional.ofNullable(hide)
        .ifPresent(
            value ->
                knobs.put(
                    "STARTER_HIDE_GPU_DEVICES", new Tools.Knob(value, "/etc/gpu.conf, line 3")));
    Optional.ofNullable(base)
        .ifPresent(value -> knobs.put("BASE_CGROUP", new Tools.Knob(value, "<Default>")));
    return knobs;
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          quiet: the defaults | true | htcondor | | StarterLog
          an old release | | htcondor | fault htcondor-hiding-off | Upgrade
          hiding off | false | htcondor | fault htcondor-hiding-off | /etc/gpu.conf (line 3)
          an empty BASE_CGROUP | true | '' | fault htcondor-cgroups-off | /etc/condor/config.d
          no BASE_CGROUP | true | | fault htcondor-cgroups-off | BASE_CGROUP=htcondor
          both | false | '' | fault htcondor-hiding-off; fault htcondor-cgroups-off | condor_reconfig
          """)
  void theKnobs(String name, String hide, String base, String expected, String fix) {
    List<Diagnosis> found = Hiding.diagnoses(knobs(hide, base), TWO, List.of());

    assertThat(Diagnoses.brief(found, TWO)).isEqualTo(Diagnoses.listed(expected));
    assertThat(found.get(0).fix().toString()).contains(fix);
  }

  @Test
  void migIsNeverHidden() {
    Inventory mig = Nodes.inventory(2, 0);

    assertThat(Diagnoses.brief(Hiding.diagnoses(knobs("true", "htcondor"), mig, List.of()), mig))
        .containsExactly("fault htcondor-mig-not-hidden");
  }

  @Test
  void onlyTheGpusOfAnotherVendorAreLeftOpen() {
    String pci = "0000:20:00.0";
    Gpu amd =
        new Gpu(
            GpuId.ofCard(pci),
            pci,
            1,
            "AMD",
            "MI300",
            null,
            128,
            null,
            null,
            List.of("/dev/dri/renderD128"),
            List.of(),
            List.of());
    Inventory mixed = new Inventory(null, List.of(TWO.gpus().get(0), amd), List.of(), List.of());

    assertThat(
            Diagnoses.brief(Hiding.diagnoses(knobs("true", "htcondor"), mixed, List.of()), mixed))
        .containsExactly("fault htcondor-vendor-not-hidden 1");
  }

  @Test
  void aMissingAdExplainsOnlyThatItsOwnJobIsLockedOut() {
    List<JobId> jobs = List.of(HtCondor.NAMES.job("7.0"));

    assertThat(Hiding.diagnoses(knobs("true", "htcondor"), TWO, jobs).get(0))
        .extracting(
            it -> it.saved().kind(), it -> it.saved().symptom(), Diagnosis::cause, Diagnosis::jobs)
        .containsExactly("explanation", "locked-out", Cause.HTCONDOR_NO_GPU_ADS, jobs);
  }
}
