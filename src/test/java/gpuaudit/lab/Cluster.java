package gpuaudit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/**
 * A lab node with four GPUs that is also a Kubernetes cluster. A device plugin serves the first
 * two, and a DRA plugin the others. Scripts have the functions of src/test/lab/cluster.sh.
 */
final class Cluster extends Node {
  private static final Path IMAGE = Path.of("target/image/gpu-audit.tar");

  private final Lab lab;
  private final Path image;

  private Cluster(Lab lab, Path image) {
    this.lab = lab;
    this.image = image;
  }

  /** It has the image that build/image.sh makes, and nothing of ours running. */
  static Cluster start() throws IOException, InterruptedException {
    Lab.require(
        Files.exists(Lab.CACHE.resolve("cluster.done")), "there is no Kubernetes in " + Lab.CACHE);
    Lab.require(Lab.isRoot(), "the lab needs root");
    buildImage();
    // The node has a /tmp of its own, where the checkout may be.
    Path image = Files.createTempFile(Lab.CACHE, "image", ".tar");
    Files.copy(IMAGE, image, StandardCopyOption.REPLACE_EXISTING);
    Cluster cluster =
        new Cluster(
            Lab.start(Lab.Layout.V2, "runc", "jq", "busybox", "openssl", "prometheus", "clush"),
            image);
    boolean started = false;
    try {
      cluster.sh(
          "gpus 0 1 2 3; cluster_start; device_plugin 0 1; dra_plugin 2 3; load_image " + image);
      started = true;
      return cluster;
    } finally {
      if (!started) {
        cluster.close();
      }
    }
  }

  private static void buildImage() throws IOException, InterruptedException {
    Path built = Path.of("target/gpu-audit/lib/java-home");
    if (!Files.exists(IMAGE)
        || Files.getLastModifiedTime(IMAGE).compareTo(Files.getLastModifiedTime(built)) < 0) {
      Process script = new ProcessBuilder("build/image.sh").redirectErrorStream(true).start();
      String said = new String(script.getInputStream().readAllBytes(), UTF_8);
      assertThat(script.waitFor()).as(said).isZero();
    }
  }

  @Override
  public Run run(String script) {
    return lab.run(". /lab/cluster.sh; " + script);
  }

  void keep(String fixture) {
    lab.keep(fixture);
  }

  @Override
  public void close() {
    lab.close();
    assertThat(image.toFile().delete()).isTrue();
  }
}
