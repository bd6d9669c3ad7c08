package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

/** Runs a few lab tests as CI would, inside the guest, whose kernel has cgroup v1 switched off. */
@Tag("stress")
@Isolated
class OnlyCgroupV2IT {
  private static final String RUN =
      """
      mkdir /project; cd /project; tar -xf /share/project.tar; cp -R /share/jars .
      CI=true "$(<target/gpu-audit/lib/java-home)/bin/java" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC \\
        -cp 'target/classes:target/test-classes:jars/*' gpuaudit.lab.RunTests \\
      """;

  @Test
  void v1LabsAreSkippedByNameAndTheOthersRun() throws IOException, InterruptedException {
    try (Guest guest = new Guest()) {
      assertThat(guest.run("mount -t cgroup -o devices cgroup /mnt").exitCode()).isNotZero();
      shareTheProject(guest.share());

      Node.Run run =
          guest.run(
              RUN
                  + "DeclaredIT.aMissingNodeIsNotIsolation"
                  + " DeclaredIT.onAHybridHostBothHierarchiesApply"
                  + " SlurmLeakIT.gresConfLacksAGpu");
      assertThat(run.out().lines())
          .as(run.err())
          .containsExactlyInAnyOrder(
              "aMissingNodeIsNotIsolation V1: ABORTED",
              "aMissingNodeIsNotIsolation V2: SUCCESSFUL",
              "onAHybridHostBothHierarchiesApply: ABORTED",
              "gresConfLacksAGpu V1: ABORTED",
              "gresConfLacksAGpu V2: SUCCESSFUL");
      String why = " node needs the cgroup v1 devices hierarchy, which this host lacks";
      assertThat(run.err().lines())
          .contains(
              "skipping DeclaredIT.aMissingNodeIsNotIsolation: a v1" + why,
              "skipping DeclaredIT.onAHybridHostBothHierarchiesApply: a hybrid" + why,
              "skipping SlurmLeakIT.gresConfLacksAGpu: a v1" + why);
      assertThat(guest.sh("find /sys/fs/cgroup -name 'gpu-audit-lab*'")).isEmpty();
    }
  }

  private static void shareTheProject(Path share) throws IOException, InterruptedException {
    Path jars = Files.createDirectory(share.resolve("jars"));
    for (String entry : Words.split(System.getProperty("java.class.path"), ':')) {
      if (entry.endsWith(".jar")) {
        Files.copy(Path.of(entry), jars.resolve(Path.of(entry).getFileName()));
      }
    }
    // tar keeps the files' times, so the guest, which has no compiler, finds the tools up to date.
    String pack = "tar -cf \"$0\" reports src/test/lab target/{classes,test-classes,gpu-audit,lab}";
    assertThat(new ProcessBuilder("bash", "-c", pack, share + "/project.tar").start().waitFor())
        .isZero();
  }
}
