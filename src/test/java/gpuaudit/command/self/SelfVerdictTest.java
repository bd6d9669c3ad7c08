package gpuaudit.command.self;

import static gpuaudit.model.evidence.TestNode.gpus;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.text.Words;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What is said where only the variables tell. SelfIT has the real kernel and scheduler. */
class SelfVerdictTest {
  private static final Inventory THREE = gpus(3).evidence().inventory();

  private static Function<String, Optional<String>> environment(String settings) {
    Map<String, String> values = new HashMap<>();
    for (String setting :
        Words.split(settings.replace("SLURM ", "SLURM_JOB_ID=7 SLURMD_NODENAME=n "), ' ')) {
      String[] pair = setting.replace("UUID1", THREE.gpus().get(1).uuid()).split("=", 2);
      values.put(pair[0], pair[1]);
    }
    return name -> Optional.ofNullable(values.get(name));
  }

  /**
   * {@code answers} has a letter for each GPU and then nvidiactl: Opens, Cgroup, Mode or Absent.
   */
  private static SelfReport self(String answers, boolean container, String settings) {
    Map<Character, Errno> errors =
        Map.of('O', Errno.OK, 'C', Errno.EPERM, 'M', Errno.EACCES, 'A', Errno.ENOENT);
    List<String> nodes = List.of("/dev/nvidia0", "/dev/nvidia1", "/dev/nvidia2", TestNode.CONTROL);
    OwnReach doors =
        new OwnReach(
            THREE, (node, way) -> errors.get(answers.charAt(nodes.indexOf(node))), false, false);
    return SelfVerdict.of(Optional.empty(), doors, container, environment(settings));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          COCO | false | SLURM SLURM_JOB_GPUS=1 CUDA_VISIBLE_DEVICES=0  | OK
          COCO | false | SLURM SLURM_JOB_GPUS=1 CUDA_VISIBLE_DEVICES=1  | WARNING mask-out-of-range
          COCO | false | SLURM SLURM_JOB_GPUS=1 CUDA_VISIBLE_DEVICES=   | WARNING mask-empty
          COCO | false | SLURM SLURM_JOB_GPUS=1 ROCR_VISIBLE_DEVICES=5  | OK mask-of-another-vendor
          COCO | false | SLURM SLURM_SHARDS_ON_NODE=4                   | OK
          COCC | false | SLURM SLURM_GPUS_ON_NODE=1                     | WARNING policy-denies
          CCCO | false | SLURM CUDA_VISIBLE_DEVICES=0                   | OK none-asked-for
          CCCO | false | SLURM SLURM_JOB_GPUS=1                         | WARNING policy-denies
          MMMO | false | SLURM SLURM_JOB_GPUS=1                         | WARNING file-mode-denies
          CCCO | false | SLURM SLURM_JOB_GPUS=1 SLURM_STEP_ID=0         | OK none-in-step
          OCCO | false | SLURM SLURM_JOB_GPUS=0,1 SLURM_STEP_ID=0       | OK
          OOOO | false | SLURM SLURM_JOB_GPUS=1 CUDA_VISIBLE_DEVICES=1  | CRITICAL no-policy
          OCCO | false | SLURM SLURM_NTASKS=1                           | CRITICAL partial-policy
          OOOO | false | SLURM_JOB_ID=7                                 | UNKNOWN allocation-unknown
          OOOO | false | PBS_JOBID=7.head CUDA_VISIBLE_DEVICES=0        | UNKNOWN allocation-unknown
          COCO | false | _CONDOR_SLOT=s _CONDOR_AssignedGPUs=UUID1      | OK
          AAAA | true  | SLURM SLURM_JOB_GPUS=1 SLURM_STEP_ID=0         | WARNING node-not-in-dev
          AOAO | true  | NVIDIA_VISIBLE_DEVICES=UUID1                   | OK
          AOAO | true  | NVIDIA_VISIBLE_DEVICES=1                       | OK
          AOAO | true  | NVIDIA_VISIBLE_DEVICES=void                    | OK
          AOAA | true  | NVIDIA_VISIBLE_DEVICES=void                    | WARNING node-not-in-dev
          ACAO | true  | NVIDIA_VISIBLE_DEVICES=void                    | WARNING policy-denies
          AAAA | true  | NVIDIA_VISIBLE_DEVICES=all                     | WARNING node-not-in-dev
          AAAA | true  | HOME=/                                         | OK none-asked-for
          OOOO | true  | NVIDIA_VISIBLE_DEVICES=all                     | OK
          OOOO | true  | NVIDIA_VISIBLE_DEVICES=UUID1                   | CRITICAL no-policy
          OOOO | true  | HOME=/                                         | UNKNOWN allocation-unknown
          """)
  void itNamesTheTrouble(String answers, boolean container, String settings, String expected) {
    SelfReport report = self(answers, container, settings);
    assertThat(
            report.status()
                + report.findings().stream()
                    .map(trouble -> " " + trouble.cause())
                    .collect(Collectors.joining()))
        .isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          NVIDIA | CUDA_VISIBLE_DEVICES=2,0                        | GPUs 2 and 0 | 0
          NVIDIA | CUDA_VISIBLE_DEVICES=0,2,-1,1                   | GPUs 0 and 2 | 0
          NVIDIA | CUDA_VISIBLE_DEVICES=1,7,0                      | GPU 1        | 1
          NVIDIA | CUDA_VISIBLE_DEVICES=1,1                        | no GPU       | 1
          NVIDIA | CUDA_VISIBLE_DEVICES=GPU-b                      | GPU 1        | 0
          NVIDIA | CUDA_VISIBLE_DEVICES=GPU-                       | no GPU       | 1
          AMD    | ROCR_VISIBLE_DEVICES=1,2 HIP_VISIBLE_DEVICES=1  | GPU 2        | 0
          AMD    | ROCR_VISIBLE_DEVICES=2 CUDA_VISIBLE_DEVICES=2   | no GPU       | 1
          Intel  | ZE_AFFINITY_MASK=0.1,2                          | GPUs 0 and 2 | 0
          """)
  void aMaskSelectsAsItsRuntimeDoes(String vendor, String settings, String effect, int troubles) {
    List<Gpu> open =
        IntStream.range(0, 3)
            .mapToObj(
                i ->
                    new Gpu(
                        GpuId.ofCard("0000:1" + i + ":00.0"),
                        "0000:1" + i + ":00.0",
                        i,
                        vendor,
                        "",
                        "GPU-" + "abc".charAt(i) + "1234567",
                        i,
                        null,
                        null,
                        List.of(),
                        List.of(),
                        List.of()))
            .toList();
    Masks masks = new Masks(environment(settings), open);
    assertThat(masks.masks()).last().extracting(SelfReport.Mask::effect).isEqualTo(effect);
    assertThat(masks.troubles()).hasSize(troubles);
  }

  @Test
  void aMigInstanceNeedsItsCardAndBothCapabilities() {
    List<String> denied = List.of(TestNode.cap(75), TestNode.cap(76));
    OwnReach doors =
        new OwnReach(
            TestNode.mig().evidence().inventory(),
            (node, way) -> denied.contains(node) ? Errno.EPERM : Errno.OK,
            false,
            false);
    SelfReport report =
        SelfVerdict.of(
            Optional.empty(),
            doors,
            false,
            environment("SLURM SLURM_GPUS_ON_NODE=1 CUDA_VISIBLE_DEVICES=MIG-1234"));
    assertThat(report.summary())
        .isEqualTo("Job 7 was given 1 GPU, and this process can open MIG instance 0/7/0.");
  }
}
