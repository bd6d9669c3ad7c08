package gpuaudit.audit.rules;

import static gpuaudit.audit.rules.RuleCase.finds;
import static gpuaudit.audit.rules.RuleCase.only;
import static gpuaudit.audit.rules.RuleCase.quiet;
import static gpuaudit.model.evidence.TestNode.CONTROL;
import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.Origin;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class OutsideJobTest {

  static Stream<RuleCase> cases() {
    return Stream.concat(
        Stream.of(Origin.values())
            .map(
                origin ->
                    finds(
                        origin.story(),
                        gpus(2).outsider("bo", origin, opens("1")),
                        "outside-job " + origin + " bo [1]")),
        Stream.of(
            quiet(
                "the login's cgroup denies every GPU",
                gpus(2).outsider("bo", Origin.SSH_NOT_ADOPTED, opens())),
            quiet(
                "it opens only the control node",
                gpus(2).outsider("bo", Origin.CRON, opens().gets(Errno.OK, CONTROL))),
            finds(
                "one cgroup has one finding, with the most telling origin",
                gpus(2)
                    .outsider("bo", Origin.UNKNOWN_ORIGIN, opens("0"))
                    .outsider("bo", Origin.LEFT_OVER, opens("1")),
                "outside-job left-over bo [0, 1]"),
            finds(
                "each user has a finding",
                gpus(1)
                    .outsider("bo", Origin.CRON, opens("0"))
                    .outsider("cy", Origin.CRON, opens("0")),
                "outside-job cron bo [0]",
                "outside-job cron cy [0]")));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void findsExactly(RuleCase each) {
    each.check();
  }

  @Test
  void itSaysWhereTheProcessIsAndHowItGotThere() {
    assertThat(
            only(gpus(1).outsider("bo", Origin.CRON, opens("0")).job("ana", "0", opens("0")))
                .message())
        .isEqualTo(
            "User bo can open GPU 0 from 1 process outside every job, in /user.slice. Process 100"
                + " was started by cron or at. This exposes job 1 (ana).");
  }
}
