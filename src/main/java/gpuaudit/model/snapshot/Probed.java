package gpuaudit.model.snapshot;

import gpuaudit.model.evidence.Observation;
import gpuaudit.model.evidence.Program;
import java.util.List;

/**
 * What the probe step found.
 *
 * @param observations one for each place that still has processes
 * @param programs those that the observations refer to
 */
public record Probed(List<Observation> observations, List<Program> programs, OpenNodes open) {}
