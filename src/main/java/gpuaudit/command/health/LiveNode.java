package gpuaudit.command.health;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.audit.Schedulers;
import gpuaudit.command.monitor.Monitor;
import gpuaudit.host.Budget;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.live.Self;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.output.JsonReport;
import gpuaudit.scheduler.Drainer;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** The node that we run on. {@code audit} is the same as that of {@code check}. */
public record LiveNode(
    Host host,
    Function<Deadline, Optional<Report>> audit,
    Supplier<Settings> settings,
    Deadline deadline,
    Consumer<String> log)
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

  /** In a process of its own, exactly as an admin would run it. */
  @Override
  public boolean prove(String user) {
    long seconds = Math.max(1, Budget.PASS.of(deadline).millisLeft() / 1000);
    try {
      Command.Result result =
          host.run(
              Command.of(
                  Self.installed("bin/gpu-audit"),
                  List.of(
                      "accept",
                      "--quick",
                      "--as=" + user,
                      "--probe=access",
                      "--format=json",
                      "--wait=" + Math.max(1, seconds / 2),
                      "--timeout=" + seconds),
                  Map.of()),
              deadline);
      if (result.out().isBlank()) {
        throw new IOException(result.complaint());
      }
      Report report = JsonReport.parse(result.out().getBytes(UTF_8));
      log.accept("a canary of " + user + ": " + report.summary());
      return report.status() == Status.OK && report.showsProof();
    } catch (IOException e) {
      log.accept("the canary could not run: " + Errors.reason(e));
      return false;
    }
  }

  @Override
  public void acted(String what, String text) {
    log.accept(text);
    new Monitor(host, false, log).noteAction(what, text, settings.get());
  }

  public Health health(HealthConf conf, boolean acts) {
    return new Health(conf, this, HealthState.onDisk(), acts, deadline, log);
  }
}
