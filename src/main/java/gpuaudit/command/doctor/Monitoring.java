package gpuaudit.command.doctor;

import gpuaudit.command.check.SavedCheck;
import gpuaudit.command.history.store.HistoryWriter;
import gpuaudit.command.history.store.Mark;
import gpuaudit.command.history.store.Segment;
import gpuaudit.command.monitor.Heartbeat;
import gpuaudit.command.monitor.Journal;
import gpuaudit.command.saved.SummaryFile;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.node.process.Daemon;
import gpuaudit.text.HostNames;
import gpuaudit.text.Io;
import gpuaudit.text.Times;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Whether something audits this node unattended, and whether its results arrive. */
final class Monitoring {
  private static final Duration RECENT = Duration.ofMinutes(15);
  private static final String START = "Run `systemctl enable --now gpu-audit-watch`.";
  private static final List<String> READERS =
      List.of("nagios", "nrpe", "icinga", "naemon", "nobody");

  private final Host host;
  private final Settings settings;
  private final Path result;
  private final Path history;
  private final Optional<Heartbeat> watch;

  /** {@code result} is where the report is saved. */
  Monitoring(Host host, Settings settings, Path result) {
    this.host = host;
    this.settings = settings;
    this.result = result;
    history = HistoryWriter.directory(settings, host.auditor().hostName());
    watch = runningWatch();
  }

  /** If it can't be read, the check of the history says why. */
  private Optional<Mark> recorded() {
    return settings.retention().isOn()
        ? Io.ifPossible(() -> Segment.lastAudit(history))
        : Optional.empty();
  }

  /**
   * A {@code watch} that has just been started shows no sign of life until its first audit has
   * ended.
   */
  static void awaitNewWatch(Host host, Deadline deadline) throws IOException {
    boolean starting = runningWatch().isEmpty() && hasNewWatch(host, deadline);
    while (starting && deadline.pause(100)) {
      starting = runningWatch().isEmpty();
    }
  }

  private static Optional<Heartbeat> runningWatch() {
    return Heartbeat.read(Heartbeat.FILE).filter(Heartbeat::isAlive);
  }

  private static boolean hasNewWatch(Host host, Deadline deadline) throws IOException {
    ProcessTable processes = host.processes(Set.of(), deadline);
    return processes.roots().stream()
        .filter(
            process ->
                process.name().matches("java|gpu-audit")
                    && processes.started(process).plusSeconds(60).isAfter(host.now()))
        .anyMatch(
            process ->
                new Daemon(host, process)
                    .arguments("command", (all, aliases) -> List.of())
                    .contains("watch"));
  }

  private Optional<Instant> lastAudit() {
    return Stream.concat(
            recorded().map(mark -> Instant.ofEpochSecond(mark.time())).stream(),
            LocalFiles.stat(result).map(Stat::modified).stream())
        .max(Comparator.naturalOrder());
  }

  private Duration allowed() {
    return watch.map(it -> RECENT.plusSeconds(it.interval())).orElse(RECENT);
  }

  private boolean isRecent(Instant time) {
    return time.plus(allowed()).isAfter(host.now());
  }

  Checkup.Check auditing() {
    String name = "auditing";
    Optional<Instant> last = lastAudit();
    String when =
        last.map(time -> "The last audit was at " + Times.inUtc(time) + ".")
            .orElse("No audit is on record.");
    if (watch.isPresent()) {
      return isRecent(last.orElse(watch.get().last()))
          ? Checkup.Check.ok(name, "`watch` is running. " + when)
          : Checkup.Check.warning(
              name,
              "`watch` is running, and is stuck. " + when,
              "Run `systemctl restart gpu-audit-watch`.");
    }
    boolean byWatch = recorded().filter(mark -> mark.trigger().isWatch()).isPresent();
    return !byWatch && last.filter(this::isRecent).isPresent()
        ? Checkup.Check.ok(name, "`check` or a health check has run lately. " + when)
        : Checkup.Check.warning(name, "Nothing is auditing this node. " + when, START);
  }

  /** {@code named} is the monitoring user, if the admin has said who that is. */
  Checkup.Check result(@Nullable String named, Deadline deadline) throws IOException {
    String name = "result";
    if (LocalFiles.stat(result).isEmpty()) {
      return Checkup.Check.optional(
          name,
          "No result is saved in " + result + ".",
          "For Nagios, give `watch` or `check` that file with --output.");
    }
    Predicate<String> isOurs = other -> HostNames.same(other, host.auditor().hostName());
    Report saved = new SavedCheck(host, result, allowed(), isOurs, true).read(deadline).report();
    Optional<Finding> unusable =
        Stream.ofNullable(saved)
            .flatMap(report -> report.findings().stream())
            .filter(
                finding -> List.of(Cause.STALE_REPORT, Cause.BAD_REPORT).contains(finding.cause()))
            .findFirst();
    if (unusable.isPresent()) {
      return Checkup.Check.warning(name, unusable.get().message(), unusable.get().fix().toString());
    }
    List<String> names = named == null ? READERS : List.of(named);
    Account.Search accounts = host.accounts(Account.Database.PASSWD, names, deadline);
    Account reader =
        names.stream()
            .flatMap(each -> accounts.get(each).stream())
            .findFirst()
            .orElseThrow(
                () -> new IOException("there is no user " + Words.list(names) + " on this node"));
    String user = "User " + reader.name();
    if (canRead(reader, result, deadline)) {
      return Checkup.Check.ok(name, user + " can read " + result + ".");
    }
    return canRead(reader, SummaryFile.beside(LocalFiles.realPath(result).orElse(result)), deadline)
        ? Checkup.Check.ok(
            name, user + " can read the summary of " + result + ", which names nobody.")
        : Checkup.Check.warning(
            name,
            user + " can read neither " + result + " nor its summary.",
            "Let that user into its directory, and write it with umask 022.");
  }

  private boolean canRead(Account user, Path file, Deadline deadline) throws IOException {
    return host.run(
            Command.of(host.require("test", List.of()), List.of("-r", file.toString()), Map.of())
                .as(user, host),
            deadline)
        .succeeded();
  }

  Checkup.Check history() throws IOException {
    String name = "history";
    if (!settings.retention().isOn()) {
      return Checkup.Check.optional(
          name, "The config turns the history off.", "To keep one, take that out.");
    }
    Optional<Instant> last =
        Segment.lastAudit(history).map(mark -> Instant.ofEpochSecond(mark.time()));
    if (new Journal().isBehind()
        || (last.filter(this::isRecent).isEmpty()
            && watch.isPresent()
            && lastAudit().filter(this::isRecent).isPresent())) {
      return Checkup.Check.warning(
          name,
          "Audits are not being written to " + history + ".",
          "Make room on its disk, or set history.directory in the config.");
    }
    return last.isEmpty()
        ? Checkup.Check.optional(
            name, history + " has no audit yet.", "`watch` and `check` write it.")
        : Checkup.Check.ok(name, history + " was written at " + Times.inUtc(last.get()) + ".");
  }

  /** {@code possible} is false on a node whose cgroups can't carry the program. */
  Checkup.Check opens(boolean possible) {
    String name = "opens";
    if (watch.isEmpty()) {
      return Checkup.Check.optional(
          name, "Only `watch` sees each open of a GPU as it happens.", START);
    }
    String trouble = watch.get().opens();
    if (trouble.isEmpty()) {
      return Checkup.Check.ok(name, "Every open of a GPU is seen.");
    }
    String message = "Opens between audits are not seen: " + trouble + ".";
    return possible && settings.seesOpens()
        ? Checkup.Check.warning(
            name, message, "Put that right, or set `watch: {opens: off}` in the config.")
        : Checkup.Check.optional(
            name,
            message,
            possible
                ? "To see them, take `opens: off` out of the config."
                : "That takes GPUs and cgroup v2.");
  }
}
