package gpuaudit.command.lint;

import gpuaudit.model.finding.LintFinding;
import gpuaudit.model.finding.Status;
import java.time.Instant;
import java.util.List;

/**
 * The result of checking configuration files, with no node.
 *
 * @param nodes how many nodes with GPUs were judged
 * @param findings worst first
 * @param notes what was assumed, and what the files can't show
 */
public record LintReport(
    int schema,
    String version,
    Instant time,
    Status status,
    String summary,
    int nodes,
    List<LintFinding> findings,
    List<String> notes) {}
