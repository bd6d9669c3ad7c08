package gpuaudit.lab;

import java.nio.file.Files;

/** The releases of Slurm that the labs run, by the Debian suite that has each. */
enum SlurmRelease {
  V22_05("bookworm"),
  V24_11("trixie"),
  V26_05("sid");

  private final String suite;

  SlurmRelease(String suite) {
    this.suite = suite;
  }

  /** A v2 node with this release, and its NVML plugin. */
  Lab lab() {
    Lab.require(
        Files.exists(Lab.CACHE.resolve("slurm-" + suite + ".done")),
        "there is no Slurm of Debian " + suite + " in " + Lab.CACHE);
    Lab lab = Lab.withSlurm(Lab.Layout.V2);
    lab.sh("use_slurm " + suite);
    return lab;
  }
}
