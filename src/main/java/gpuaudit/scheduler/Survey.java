package gpuaudit.scheduler;

import gpuaudit.model.Diagnosis;
import gpuaudit.model.Problem;
import gpuaudit.model.SchedulerFacts;
import java.util.List;

/** What a scheduler knows of this node. */
public record Survey(
    SchedulerFacts facts, List<Claim> claims, List<Diagnosis> diagnoses, List<Problem> problems) {}
