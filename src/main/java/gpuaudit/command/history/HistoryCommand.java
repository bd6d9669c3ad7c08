package gpuaudit.command.history;

import gpuaudit.command.options.HostOption;
import gpuaudit.command.options.OutputOptions;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.command.options.Verbose;
import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.host.live.LiveHost;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "history",
    description =
        "Show what check and watch saw: who had which GPU and when, and when nobody was looking.")
public final class HistoryCommand implements Callable<Integer> {
  private final Terminal terminal;

  @Mixin private HistoryOptions asked = new HistoryOptions();

  @Option(
      names = "--user",
      paramLabel = "NAME",
      description = "Only this user, and whoever was on their GPUs.")
  private @Nullable String user;

  @Option(
      names = "--from",
      paramLabel = "DIR",
      description = "Read a copy of a node's /var/lib/gpu-audit/history. Needs no root.")
  private @Nullable Path from;

  @Mixin private HostOption live = new HostOption();
  @Mixin private OutputOptions output = new OutputOptions();
  @Mixin private Verbose verbose = new Verbose();
  @Mixin private Timeout timeout = new Timeout(30);

  public HistoryCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    HistoryFormats.check(output);
    Host local = LiveHost.local();
    if (from == null && !local.auditor().root()) {
      throw new IOException("history needs root, since it names every user's jobs");
    }
    if (from != null && local.stat(from).filter(Stat::isDirectory).isEmpty()) {
      throw new IOException(from + " is not a directory");
    }
    // A container has the history that it writes. One that writes none can show the node's.
    Path dir =
        from != null
            ? from
            : local.exists(HistoryWriter.DIRECTORY)
                ? HistoryWriter.DIRECTORY
                : live.host().locate(HistoryWriter.DIRECTORY);
    HistoryQuery question = asked.question(user, local);
    String host = live.host().auditor().hostName();
    HistoryReport report =
        timeout
            .deadline()
            .call("reading " + dir, () -> History.ask(dir, question, host, local.now()));
    return output.emit(new HistoryFormats(report, local.zone(), verbose.isOn()), terminal);
  }
}
