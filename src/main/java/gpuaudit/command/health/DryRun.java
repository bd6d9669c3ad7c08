package gpuaudit.command.health;

import gpuaudit.host.Deadline;
import gpuaudit.model.report.Report;
import gpuaudit.scheduler.Drainer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A health check that says what it would do. It changes neither the node nor what is remembered.
 */
final class DryRun implements Health.Node, HealthState {
  private final Health.Node node;
  private final HealthState memory;
  private final Consumer<String> log;

  DryRun(Health.Node node, HealthState memory, Consumer<String> log) {
    this.node = node;
    this.memory = memory;
    this.log = log;
  }

  @Override
  public Optional<Report> scan() {
    Optional<Report> report = node.scan();
    report.ifPresent(
        it ->
            log.accept(
                "the scan is %s, and the node is %s"
                    .formatted(it.status(), it.showsProof() ? "proven" : "not proven")));
    return report;
  }

  @Override
  public Optional<Drainer> drainer() {
    return node.drainer().map(Looking::new);
  }

  @Override
  public boolean prove(String user) {
    log.accept("would run a canary as " + user + "; what follows assumes that it passes");
    return true;
  }

  @Override
  public void acted(String what, String text) {
    log.accept("the node would be " + what);
  }

  @Override
  public Optional<String> read(Path file) {
    return memory.read(file);
  }

  @Override
  public void write(Path file, String text) {
    if (file.equals(STREAK)) {
      log.accept("would count this as bad scan " + text.strip() + " in a row");
    }
  }

  @Override
  public void remove(Path file) {}

  /** Asks, and does nothing. */
  private record Looking(Drainer real) implements Drainer {
    @Override
    public String node() {
      return real.node();
    }

    @Override
    public State state(Deadline deadline) throws IOException {
      return real.state(deadline);
    }

    @Override
    public void drain(String reason, Deadline deadline) {}

    @Override
    public void resume(Deadline deadline) {}

    @Override
    public String reserve(String user, Deadline deadline) {
      return "";
    }

    @Override
    public void unreserve(Deadline deadline) {}

    @Override
    public Hooks hooks() {
      return real.hooks();
    }
  }
}
