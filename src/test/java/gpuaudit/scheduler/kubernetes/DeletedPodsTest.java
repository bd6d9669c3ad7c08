package gpuaudit.scheduler.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.host.AnswerCache;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A pod that was deleted by force, on a node that keeps admitting others. */
class DeletedPodsTest {
  @TempDir Path root;
  private String saved = "";

  /** An audit so many seconds from now, with the answers that the last one saved. */
  private String audit(PodNode node, int later) throws IOException {
    Instant now = Instant.now().plusSeconds(later);
    AnswerCache answers = AnswerCache.parse(saved, now);
    String brief =
        PodNode.brief(
            Scan.run(
                    at(now, node.build().host()),
                    new Scan.Request(
                        Scope.NODE, ProbeMode.NONE, Settings.DEFAULT, Scan.Detail.VERDICTS),
                    answers,
                    Deadline.in(Duration.ofMinutes(1)))
                .report());
    saved = answers.changes().orElse(saved);
    return brief;
  }

  private static Host at(Instant now, Host host) {
    return (Host)
        Proxy.newProxyInstance(
            Host.class.getClassLoader(),
            new Class<?>[] {Host.class},
            (self, method, arguments) -> {
              try {
                return switch (method.getName()) {
                  case "now" -> now;
                  case "later" -> self;
                  default -> method.invoke(host, arguments);
                };
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            });
  }

  @Test
  void aLaterAdmissionDoesNotRenewItsGrace() throws IOException {
    PodNode node = new PodNode(root).pod("t/old").passed(0).and();

    assertThat(audit(node.admitted(1, "a"), 0)).isEqualTo("(old)");
    assertThat(audit(node.admitted(-19, "b"), 20)).isEqualTo("(old)");
    assertThat(audit(node.admitted(-59, "c"), 60))
        .isEqualTo("old=; gpu-leak pod-outlived-allocation old");
    assertThat(audit(node.admitted(-3000, "d"), 3001)).contains("gpu-leak");
    assertThat(audit(node.admitted(-6000, "e"), 6001)).contains("gpu-leak");
  }

  @Test
  void theTimeForWhichItRanIsNotTakenFromItsGrace() throws IOException {
    PodNode node = new PodNode(root).pod("t/old").booked(PodNode.UUID0).passed(0).and();
    assertThat(audit(node.admitted(500, "old"), 0)).isEqualTo("old=0");

    PodNode deleted = new PodNode(root.resolve("later")).pod("t/old").passed(0).and();
    assertThat(audit(deleted.admitted(-299, "new"), 300)).isEqualTo("(old)");
  }

  @Test
  void booksThatAreDatedInTheFutureExcuseNothing() throws IOException {
    PodNode node = new PodNode(root).pod("t/old").passed(0).and();

    assertThat(audit(node.admitted(-86_400, "a"), 0)).contains("gpu-leak");
  }
}
