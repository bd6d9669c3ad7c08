package gpuaudit.output;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.evidence.TestPlace;
import java.util.List;
import org.jsoup.Jsoup;
import org.junit.jupiter.api.Test;

class PageMatrixTest {
  private static List<String> rows(TestNode node) {
    return Jsoup.parse(Format.HTML.render(node.report())).select("#matrix tbody tr").stream()
        .map(
            row ->
                row.selectFirst("th").text()
                    + ": "
                    + String.join(" ", row.select("td.cell").eachAttr("class")).replace("cell ", "")
                    + ": "
                    + row.select(".tag").text())
        .toList();
  }

  @Test
  void aVictimAndItsIntruderAreBothMarked() {
    assertThat(
            rows(
                TestNode.gpus(2)
                    .job("ana", "0", TestPlace.opens("0"))
                    .job("bo", "1", TestPlace.opens("1"))
                    .outsider("cy", Origin.CRON, TestPlace.opens("0").holds("/dev/nvidia0"))))
        .containsExactly(
            "1 ana · train: intruded denied: isolated intruded",
            "2 bo · train: denied given: isolated",
            "no job cy: held nothing: outside");
  }

  @Test
  void aJobThatOthersCanReachIsExposed() {
    assertThat(
            rows(
                TestNode.gpus(2)
                    .job("ana", "0", TestPlace.opens("0"))
                    .job("bo", "1", TestPlace.opens("0", "1"))))
        .startsWith("1 ana · train: exposed denied: isolated exposed");
  }

  @Test
  void aGpuThatIsGivenTwiceShowsInBothRows() {
    assertThat(
            rows(
                TestNode.gpus(2)
                    .job("ana", "0", TestPlace.opens("0"))
                    .job("bo", "0", TestPlace.opens("0"))))
        .hasSize(2)
        .allMatch(row -> row.contains(": shared denied: "));
  }
}
