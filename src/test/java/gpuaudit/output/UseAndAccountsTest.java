package gpuaudit.output;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.command.fleet.merge.Fleet;
import gpuaudit.command.fleet.merge.FleetFormats;
import gpuaudit.command.fleet.merge.FleetReport;
import gpuaudit.command.who.Usage;
import gpuaudit.command.who.Who;
import gpuaudit.command.who.WhoText;
import gpuaudit.lab.Expect;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.report.Report;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What every format says first, and how it accounts for the node. */
class UseAndAccountsTest {
  private static final Report HELD =
      gpus(2)
          .job("ana", "0", opens("0", "1"))
          .job("bo", "1", opens("0", "1").holds("/dev/nvidia0"))
          .shownAs("3_6")
          .report();

  @ParameterizedTest
  @EnumSource(names = {"TEXT", "JSON", "HTML", "JUNIT"})
  void useComesBeforeReach(Format format) {
    FleetReport fleet =
        Fleet.merge(
            List.of(Fleet.summarise("a", Samples.leaking()), Fleet.summarise("b", HELD)),
            "1",
            HELD.time());
    assertThat(format.render(HELD).split("gpu-leak", 2)[0]).contains("foreign-holder");
    assertThat(
            new FleetFormats(fleet)
                .render(format, Style.PLAIN)
                .split("slurm-task-cgroup-off", 2)[0])
        .contains("has GPU 0 open");
    assertThat(fleet.summary())
        .startsWith("Somebody has a GPU open without an allocation on b. 2 nodes");
  }

  @Test
  void thePluginLineStartsWithUse() {
    assertThat(PluginOutput.render(HELD, 0)).startsWith("GPU_AUDIT CRITICAL: foreign-holder");
  }

  @Test
  void theMatrixShowsUseAndTheSchedulersNameForAJob() {
    assertThat(Format.TEXT.render(HELD))
        .containsPattern("1 ana +o +X")
        .containsPattern("3_6 bo +H +o");
    assertThat(Format.HTML.render(HELD)).contains("<th scope=\"row\">3_6 ");
  }

  @Test
  void theHeaderAccountsForEveryClass() {
    Report report =
        gpus(2)
            .job("ana", "0", opens("0"))
            .passing(8)
            .passing(9)
            .site("root", Basis.ROOT, null, opens().holds("/dev/nvidia0"))
            .site("dcgm", Basis.EXPORTER, "dcgm.service", opens().holds("/dev/nvidia0"))
            .site("dcgm", Basis.EXPORTER, "dcgm.service", opens().holds("/dev/nvidia1"))
            .site("munge", Basis.SERVICE_ACCOUNT, "munge.service", opens("0"))
            .site("op", Basis.EXEMPT_USER, "1005", opens().holds("/dev/nvidia1"))
            .site("root", Basis.UNKNOWN_POD, "/kubepods/a", opens())
            .outsider("bo", Origin.CRON, opens())
            .classed(Classification.of(Basis.OUTSIDE_JOB))
            .report();
    String line =
        "1 job verified, 2 starting or ending; 2 site services hold GPUs; 1 exempt user holds a"
            + " GPU; 1 person outside jobs; 1 process unattributed";
    assertThat(Expect.flat(Format.TEXT.render(report))).contains(line);
    assertThat(Format.HTML.render(report)).contains(line);
  }

  @Test
  void inferredVerdictsAreCounted() {
    Report report =
        gpus(3)
            .job("ana", "0", opens("0"))
            .inferred()
            .job("bo", "1", opens("1"))
            .inferred()
            .inDoubt()
            .job("cy", "2", opens("2"))
            .report();
    assertThat(PluginOutput.render(report, 0)).endsWith("s;;;0 inferred=1;;;0\n");
    assertThat(Format.PROMETHEUS.render(report)).contains("\ngpu_audit_jobs_inferred 1\n");
  }

  @Test
  void findingsWithNoJobAreNamedByTheirGpusOrCounted() {
    TestNode node = gpus(8);
    IntStream.range(0, 8)
        .forEach(gpu -> node.fault(Cause.NO_POLICY, String.valueOf(gpu)).problem(Cause.BAD_RECORD));
    assertThat(Format.TEXT.render(node.report()))
        .contains("The same for GPUs 3, 4, 5, 6 and 7.", "The same for 5 more.")
        .doesNotContain("null");
  }

  @Test
  void whoListsEveryoneAndStaysShort() {
    TestNode node =
        gpus(2)
            .site("op", Basis.EXEMPT_USER, "1005", opens("0", "1").holds("/dev/nvidia0"))
            .site("cy", Basis.NO_SCHEDULER, null, opens("0", "1"))
            .site("munge", Basis.SERVICE_ACCOUNT, "munge.service", opens("0", "1"))
            .site("shut", Basis.SERVICE_ACCOUNT, "shut.service", opens())
            .site("lost", Basis.DYNAMIC_USER, "lost.service", opens().probe(Probe.Outcome.LOST));
    IntStream.range(0, 100)
        .forEach(unit -> node.site("root", Basis.ROOT, unit + ".service", opens("0", "1")));
    Usage usage = new Usage(node.evidence());
    String text =
        WhoText.render(
            new Who(
                List.of(usage.of(node.gpu("0"), null), usage.of(node.gpu("1"), null)),
                List.of(),
                JobId::local),
            Style.PLAIN,
            false);
    assertThat(Expect.flat(text))
        .contains(
            "09:00:00 UTC; no finding, as it belongs to an exempt user",
            "cy, in /user.slice: no finding, as it is a person's, on a node where nothing hands out"
                + " GPUs",
            "root, in 0.service, 1.service, 2.service and 97 more: no finding, as it runs as root",
            "unverified lost, in lost.service",
            "could open outside jobs, the same as for GPU 0")
        .doesNotContain("shut");
    assertThat(text.lines()).hasSizeLessThan(25).allMatch(line -> line.length() <= 80);
  }
}
