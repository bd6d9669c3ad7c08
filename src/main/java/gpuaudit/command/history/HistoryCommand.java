package gpuaudit.command.history;

import gpuaudit.command.history.store.HistoryWriter;
import gpuaudit.command.history.store.Segment;
import gpuaudit.command.history.summary.PeriodSummary;
import gpuaudit.command.history.timeline.History;
import gpuaudit.command.history.timeline.HistoryQuery;
import gpuaudit.command.monitor.Journal;
import gpuaudit.command.options.AuditOptions;
import gpuaudit.command.options.HostOption;
import gpuaudit.command.options.OutputOptions;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.command.options.Verbose;
import gpuaudit.command.saved.SavedReports;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.live.LiveHost;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "history",
    footer =
        "%nExit codes: 0, or 3 if it has no answer. With --summary: 0 OK, 1 WARNING, 2 CRITICAL, 3"
            + " UNKNOWN.",
    modelTransformer = OutputOptions.TextJsonHtml.class,
    description =
        "Show what check and watch saw: who had which GPU and when, and when nobody was looking.")
public final class HistoryCommand implements Subcommand {

  @Mixin private HistoryOptions asked = new HistoryOptions();

  @Option(
      names = "--user",
      paramLabel = "NAME",
      description = "Only this user, and whoever was on their GPUs.")
  private @Nullable String user;

  @Option(
      names = "--from",
      paramLabel = "DIR",
      description =
          "Read a copy of a node's history, or a directory of such copies. Needs no root. May be"
              + " repeated.")
  private List<Path> from = new ArrayList<>();

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "Find the history by this, instead of /etc/gpu-audit/config.yaml.")
  private @Nullable Path config;

  @Mixin private HostOption live = new HostOption();
  @Mixin private OutputOptions output = new OutputOptions();
  @Mixin private Verbose verbose = new Verbose();
  @Mixin private Timeout timeout = new Timeout(600);

  @Override
  public int run(Terminal terminal) throws IOException {
    HistoryFormats.check(output);
    Host local = LiveHost.local();
    Deadline deadline = timeout.deadline();
    HistoryQuery question = asked.question(user, local);
    List<History> histories =
        from.isEmpty()
            ? List.of(own(local, deadline, terminal))
            : deadline.call("looking for the histories", this::copies);
    Instant now = local.now();
    List<PeriodSummary> summaries = new ArrayList<>();
    List<History.Answer> answers = new ArrayList<>();
    for (History history : histories) {
      History.Answer answer =
          deadline.call(
              "reading " + history.dir(), () -> history.ask(question, !asked.wantsSummary(), now));
      // Only one node's jobs are in memory at a time.
      if (asked.wantsSummary()) {
        summaries.add(PeriodSummary.of(answer.timeline(), answer.problems()));
      } else {
        answers.add(answer);
      }
    }
    if (asked.wantsSummary()) {
      return asked.emit(
          PeriodSummary.merged(summaries, List.of(), List.of(), question.period(now)),
          output,
          local.zone(),
          verbose.isOn(),
          terminal);
    }
    HistoryReport report =
        HistoryReport.of(
            answers.stream().map(History.Answer::timeline).toList(),
            List.of(),
            answers.stream().flatMap(answer -> answer.problems().stream()).toList(),
            question,
            now);
    return output.emit(new HistoryFormats(report, local.zone(), verbose.isOn()), terminal);
  }

  private History own(Host local, Deadline deadline, Terminal terminal) throws IOException {
    if (!local.auditor().root()) {
      throw new IOException("history needs root, since it names every user's jobs");
    }
    String host = live.host().auditor().hostName();
    // What was recorded can be read although the config has since gone bad.
    Consumer<String> complaint =
        why -> terminal.say("looking in the usual place, since the config can't be read: " + why);
    Settings settings = AuditOptions.settingsOrDefault(live.node(), config, deadline, complaint);
    Path dir = HistoryWriter.directory(settings, host);
    // A container has the history that it writes. One that writes none can show the node's.
    return new History(
        local.exists(dir) ? dir : live.host().locate(dir), host, new Journal().unwritten());
  }

  private List<History> copies() throws IOException {
    Set<Path> dirs = new LinkedHashSet<>();
    for (Path named : from) {
      if (!SavedReports.isDirectory(named)) {
        throw new IOException(named + " is not a directory");
      }
      List<Path> below =
          Segment.in(named).isEmpty()
              ? LocalFiles.list(named).stream().filter(SavedReports::isDirectory).toList()
              : List.of();
      (below.isEmpty() ? List.of(named) : below)
          .forEach(dir -> dirs.add(dir.toAbsolutePath().normalize()));
    }
    // A copy of a node's whole /var/lib/gpu-audit has the history one level down.
    return dirs.stream()
        .map(
            dir ->
                new History(
                    SavedReports.isDirectory(dir.resolve("history")) ? dir.resolve("history") : dir,
                    String.valueOf(dir.getFileName()),
                    List.of()))
        .toList();
  }
}
