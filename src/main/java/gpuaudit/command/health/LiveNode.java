package gpuaudit.command.health;

import gpuaudit.audit.Schedulers;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.report.Report;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.scheduler.Drainer;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/** The node that we run on. {@code audit} is the same as that of {@code check}. */
public record LiveNode(
    Host host, Function<Deadline, Optional<Report>> audit, Deadline deadline, Consumer<String> log)
    implements Health.Node {
  @Override
  public Optional<Report> scan() {
    return audit.apply(Budget.QUESTION.of(deadline));
  }

  @Override
  public Optional<Drainer> drainer() {
    try {
      return deadline.call(
          "looking for the scheduler",
          () -> {
            ProcessTable processes = host.processes(Set.of(), Budget.PROCESSES.of(deadline));
            return Schedulers.all().stream()
                .flatMap(scheduler -> scheduler.drainer(host, processes, deadline).stream())
                .findFirst();
          });
    } catch (IOException e) {
      log.accept(Errors.reason(e));
      return Optional.empty();
    }
  }
}
