package gpuaudit.output;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.Nodes;
import gpuaudit.command.explain.ExplainText;
import gpuaudit.command.explain.Explainer;
import gpuaudit.command.who.GpuUse;
import gpuaudit.command.who.Usage;
import gpuaudit.command.who.Who;
import gpuaudit.command.who.WhoText;
import gpuaudit.lab.Expect;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.evidence.TestPlace;
import gpuaudit.model.report.Report;
import java.util.List;
import org.junit.jupiter.api.Test;

/** On a node with 56 instances, text stays short unless it is asked to be long. */
class CrowdedNodeTest {
  private final TestNode node = TestNode.of(Nodes.inventory(7, 0, 1, 2, 3, 4, 5, 6, 7));
  private final List<Gpu> gpus = node.evidence().inventory().gpus();

  CrowdedNodeTest() {
    String[] all = gpus.stream().map(Gpu::label).toArray(String[]::new);
    for (Gpu gpu : gpus) {
      node.job("ana", gpu.label(), TestPlace.opens(all).holds(gpu.nodes().toArray(String[]::new)));
    }
  }

  @Test
  void whoIsATable() {
    Usage usage = new Usage(node.evidence());
    List<GpuUse> uses = gpus.stream().map(gpu -> usage.of(gpu, null)).toList();
    String text = WhoText.render(new Who(uses, List.of(), JobId::local), Style.PLAIN, false);

    Expect.fitsATerminal(text);
    assertThat(text.lines()).hasSizeLessThan(72);
    assertThat(Expect.flat(text))
        .contains(
            "7/13/0 job 56 (ana) pid 155 (python)", "Could also open All others: job 2 (ana),");
    assertThat(WhoText.render(new Who(uses, List.of(), JobId::local), Style.PLAIN, true).lines())
        .hasSizeGreaterThan(200);
  }

  @Test
  void whoNamesAnIntruderFirst() {
    node.outsider(
        "bo", Origin.CRON, TestPlace.opens().holds(gpus.get(3).nodes().toArray(String[]::new)));
    Usage usage = new Usage(node.evidence());

    assertThat(
            Expect.flat(
                WhoText.render(
                    new Who(
                        gpus.stream().map(gpu -> usage.of(gpu, null)).toList(),
                        List.of(),
                        JobId::local),
                    Style.PLAIN,
                    false)))
        .contains("1 intruder", "not given it MIG instance 0/10/0: pid 156 (python), user bo");
  }

  @Test
  void explainLetsOneGpuStandForItsLike() {
    TestNode one =
        TestNode.of(Nodes.inventory(7, 0, 1, 2, 3, 4, 5, 6, 7))
            .job("ana", "0/7/0", TestPlace.opens("0/7/0"));
    String text =
        ExplainText.render(
            new Explainer(one.report(), gpus, false, false).explain("job 1", null, place -> true),
            Style.PLAIN);

    assertThat(text.lines()).hasSizeLessThan(72);
    assertThat(Expect.flat(text))
        .contains("55 MIG instances on GPUs", "denied. For example,", "add -v");
  }

  @Test
  void theReportGivesEachCauseOnce() {
    Report report = node.report();

    assertThat(TextReport.render(report, Style.PLAIN))
        .containsOnlyOnce("can also open")
        .containsOnlyOnce("Fix:")
        .contains("-v shows");
    assertThat(TextReport.render(report, Style.PLAIN, true))
        .contains("Job 1 (ana) was given", "Job 56 (ana) was given");
  }
}
