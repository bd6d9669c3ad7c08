package gpuaudit.audit.rules;

import static gpuaudit.audit.rules.RuleCase.finds;
import static gpuaudit.audit.rules.RuleCase.only;
import static gpuaudit.audit.rules.RuleCase.quiet;
import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.devicesList;
import static gpuaudit.model.evidence.TestPlace.opens;
import static gpuaudit.model.evidence.TestPlace.programs;
import static gpuaudit.model.evidence.TestPrograms.DENIES_GPU_1;
import static gpuaudit.model.evidence.TestPrograms.WITHHELD;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Errno;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class PolicyMismatchTest {

  static Stream<RuleCase> cases() {
    return Stream.of(
        finds(
            "the list denies what the kernel allows",
            gpus(2).job("ana", "0", opens("0").under(devicesList("c 195:255 rw"))),
            "policy-mismatch kernel-allows slurm:1 [0]"),
        finds(
            "no program denies what the kernel does",
            gpus(2).job("ana", "0", opens("0").under(programs())),
            "policy-mismatch kernel-denies slurm:1 [1]"),
        quiet(
            "the list agrees",
            gpus(2).job("ana", "0", opens("0").under(devicesList("c 195:0 rw")))),
        quiet(
            "the program agrees",
            gpus(2).job("ana", "0", opens("0").under(programs(DENIES_GPU_1)))),
        quiet(
            "the list hides its denials",
            gpus(2).job("ana", "0", opens("0").under(devicesList("a *:* rwm")))),
        quiet(
            "the program can't be read",
            gpus(2).job("ana", "0", opens("0").under(programs(WITHHELD)))),
        quiet(
            "the refusal comes from file modes",
            gpus(2)
                .job(
                    "ana",
                    "0",
                    opens("0").under(programs()).refusedByMode("/dev/nvidia1", Errno.OK))));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void findsExactly(RuleCase each) {
    each.check();
  }

  @Test
  void itSaysWhichSideAllows() {
    assertThat(only(gpus(2).job("ana", "0", opens("0").under(programs()))).message())
        .isEqualTo("The policy of job 1 (ana) allows /dev/nvidia1, but the kernel denies it.");
  }
}
