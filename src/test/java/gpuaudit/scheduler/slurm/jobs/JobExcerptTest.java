package gpuaudit.scheduler.slurm.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.scheduler.slurm.conf.SameAsWhole;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** What a bundle keeps of {@code scontrol show job}, to which a job's owner can add any lines. */
class JobExcerptTest {
  private static final String MARK = "T0123T";
  private static final String SLUID = "sEKNKTV3WPV500";
  private static final String NODES = "\n     Nodes=gpu01 CPU_IDs=0 Mem=0 GRES=gpu:4(IDX:0-3)";

  private static String record(String head, String comment) {
    return """
    %s
       UserId=SECRET(4001) GroupId=SECRET(4001)
       Account=SECRET
       JobState=RUNNING Reason=None
       SubmitTime=%3$s1 EligibleTime=%3$s1
       StartTime=%3$s2 EndTime=%3$s9 Deadline=N/A
       Partition=SECRET
         Nodes=gpu[01-02] CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:0)
       MinCPUsNode=1
       OverSubscribe=NO Contiguous=0 Licenses=SECRET
       Command=/bin/train SECRET
       Comment=%2$s

    """
        .formatted(head, comment, MARK);
  }

  /** As it is, and as a wrapper prints it that drops the mark. */
  private static Stream<String> excerpts(String output, String id) {
    return Stream.of(output, output.replace(MARK, ""))
        .map(text -> SameAsWhole.job(text, MARK, id))
        .toList()
        .stream();
  }

  static Stream<Arguments> outputs() {
    String plain = "JobId=7 JobName=train";
    String task = "JobId=%d ArrayJobId=7 ArrayTaskId=1 JobName=train";
    return Stream.of(
        output("a plain job", record(plain, "SECRET"), "7"),
        output(
            "an array",
            record(task.formatted(8), "SECRET") + record(task.formatted(7), "SECRET"),
            "7"),
        output("a SLUID", record(plain + "\n   SLUID=" + SLUID, "SECRET"), SLUID),
        output(
            "a SLUID in an array",
            record(task.formatted(8), "SECRET") + record(plain + "\n   SLUID=" + SLUID, "SECRET"),
            SLUID),
        output(
            "a heterogeneous job",
            record("JobId=7 HetJobId=7 HetJobOffset=0 JobName=a b\n   HetJobIdSet=7-8", "SECRET"),
            "7"),
        output(
            "an allocation in the name",
            record(plain + NODES + "\n   MinCPUsNode=1", "SECRET"),
            "7"),
        output("an owner in the name", record(plain + "\n   UserId=root(0)", "SECRET"), "7"),
        output(
            "half an owner in the name",
            record(plain + "\n   UserId=root\n   JobState=FAILED", "SECRET"),
            "7"),
        output("a state in the name", record(plain + "\n   JobState=COMPLETED", "SECRET"), "7"),
        output("a head in the comment", record(plain, "\n" + plain + "\n   StdOut=SECRET"), "7"),
        output("an allocation in the comment", record(plain, "SECRET" + NODES), "7"),
        output(
            "another task's head in the comment",
            record(task.formatted(8), "SECRET\n" + plain) + record(plain, "SECRET"),
            "7"));
  }

  private static Arguments output(String name, String text, String id) {
    return Arguments.of(Named.of(name, text), id);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("outputs")
  void itReadsTheSameAndKeepsNoSecret(String output, String id) {
    assertThat(JobRecord.parse(output, MARK, id, "gpu01"))
        .map(JobRecord::gres)
        .containsOnly("gpu:1(IDX:0)");
    assertThat(excerpts(output, id)).noneMatch(excerpt -> excerpt.contains("SECRET"));
  }

  @Property(tries = 1000, seed = "1")
  void anyForgeryReadsTheSame(
      @ForAll("forgeries") String name,
      @ForAll("forgeries") String comment,
      @ForAll boolean array,
      @ForAll boolean bySluid) {
    String other = array ? record("JobId=8 JobName=" + name, comment) : "";
    String own =
        record("JobId=7 JobName=" + name + (bySluid ? "\n   SLUID=" + SLUID : ""), comment);

    assertThat(excerpts(other + own, bySluid ? SLUID : "7"))
        .allMatch(excerpt -> excerpt.contains("(IDX:0)"));
  }

  @Provide
  Arbitrary<String> forgeries() {
    return Arbitraries.of(
            "x",
            " ",
            "\n",
            "\r",
            "(0)",
            "JobId=7 JobName=",
            "\nJobId=7 JobName=",
            "\n   UserId=",
            "\n   JobState=FAILED",
            "\n   JobState=",
            "\n   SLUID=",
            "SLUID=" + SLUID,
            "\n   HetJobIdSet=",
            NODES,
            "\n   MinCPUsNode=",
            "\n   OverSubscribe=OK",
            " Exclusive=NODE",
            "\n   Command=",
            " SubmitTime=1")
        .list()
        .ofMaxSize(5)
        .map(pieces -> String.join("", pieces));
  }
}
