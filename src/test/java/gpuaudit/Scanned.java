package gpuaudit;

import gpuaudit.audit.rules.Judge;
import gpuaudit.model.evidence.CgroupLayout;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.HostFacts;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The report of an idle Slurm node, for tests that need no kernel. */
public final class Scanned {
  private Scanned() {}

  public static Report report(String name, Inventory inventory, List<Diagnosis> diagnoses) {
    Evidence evidence =
        new Evidence(
            ProbeMode.ACCESS,
            CgroupLayout.V2,
            inventory,
            List.of(
                new SchedulerFacts(
                    "slurm",
                    "Slurm",
                    true,
                    null,
                    "24.11.5",
                    Map.of(),
                    false,
                    Map.of("Gres", "gpu:2"),
                    null)),
            List.of(),
            List.of(),
            List.of(),
            List.of(),
            List.of(),
            diagnoses,
            List.of(),
            List.of());
    List<Finding> findings = new Judge(evidence, Map.of()).findings();
    return new Report(
        Report.SCHEMA,
        "test",
        new HostFacts(name + ".example.org", "6.8.0", null, null),
        Instant.parse("2027-01-12T09:30:00Z"),
        1,
        Status.worst(findings, Finding::status),
        "",
        List.of(),
        findings,
        List.of(),
        List.of(),
        evidence);
  }

  /** The same instances, each with the next of these profiles. */
  public static Inventory withProfiles(Inventory inventory, String... profiles) {
    List<Gpu> gpus = new ArrayList<>();
    for (Gpu gpu : inventory.gpus()) {
      gpus.add(
          new Gpu(
              gpu.id(),
              gpu.pci(),
              gpu.index(),
              gpu.vendor(),
              gpu.model(),
              gpu.uuid(),
              gpu.minor(),
              new Gpu.Mig(gpu.mig().gi(), 0, null, profiles[gpus.size()]),
              null,
              gpu.nodes(),
              List.of(),
              List.of()));
    }
    return new Inventory(null, gpus, inventory.nodes(), List.of());
  }
}
