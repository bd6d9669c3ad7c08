package gpuaudit.command.watch;

import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.command.options.AuditOptions;
import gpuaudit.command.options.HostOption;
import gpuaudit.command.options.OutputOptions;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.host.Stat;
import gpuaudit.host.live.LiveHost;
import gpuaudit.host.live.Signals;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.output.Format;
import gpuaudit.output.ReportFormats;
import gpuaudit.output.Safe;
import gpuaudit.text.Times;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

@Command(
    name = "watch",
    description =
        "Stay running, see every attempt to open a GPU, and audit whenever that or a job calls for"
            + " it. It writes the same files, syslog lines and history as check.")
public final class WatchCommand implements Subcommand {

  @Option(
      names = "--interval",
      paramLabel = "TIME",
      converter = Timeout.Converter.class,
      description = "Also audit this often (default 5m).")
  private Timeout.Span interval = new Timeout.Span(Duration.ofMinutes(5));

  @Option(
      names = "--listen",
      paramLabel = "ADDRESS:PORT",
      converter = Address.class,
      description =
          "Serve /metrics and /healthz there, such as 127.0.0.1:9835, or :9835 for every address.")
  private @Nullable InetSocketAddress listen;

  @Mixin private HostOption live = new HostOption();
  @Mixin private AuditOptions audit = new AuditOptions(ProbeMode.ACCESS);
  @Mixin private OutputOptions output = new OutputOptions(audit::reportGroup);
  @Mixin private Timeout timeout = new Timeout(30);

  /** Reads "127.0.0.1:9835", "[::1]:9835", "localhost:9835" or ":9835". */
  static final class Address implements ITypeConverter<InetSocketAddress> {
    @Override
    public InetSocketAddress convert(String text) {
      Matcher parts = Pattern.compile("(\\[[^\\]]+\\]|[^:]*):(\\d{1,5})").matcher(text);
      int port = parts.matches() ? Integer.parseInt(parts.group(2)) : 0;
      if (port < 1 || port > 65535) {
        throw new TypeConversionException(
            "'" + text + "' is not an address and a port, such as 127.0.0.1:9835 or [::1]:9835");
      }
      return parts.group(1).isEmpty()
          ? new InetSocketAddress(port)
          : new InetSocketAddress(parts.group(1), port);
    }
  }

  @Override
  public int run(Terminal terminal) throws IOException, InterruptedException {
    LiveHost host = live.host();
    if (!host.auditor().root()) {
      throw new IOException("watch needs root, to enter jobs' cgroups and read their policies");
    }
    Watch watch =
        new Watch(
            host,
            new Given(terminal),
            interval.duration(),
            Duration.ofMillis(timeout.deadline().millisLeft()));
    Signals.on("HUP", watch::reload);
    Signals.on("TERM", watch::stop);
    Signals.on("INT", watch::stop);
    try (MetricsServer server = listen == null ? null : MetricsServer.start(listen, watch::state)) {
      if (server != null) {
        terminal.say("serving /metrics and /healthz on port " + server.port());
      }
      watch.run();
    }
    return 0;
  }

  /** The options as {@link Watch} asks for them. */
  private final class Given implements Watch.Options {
    private final Terminal terminal;

    private String lastState = "";

    Given(Terminal terminal) {
      this.terminal = terminal;
    }

    @Override
    public Scan.Request request() throws IOException {
      return audit.request(
          live.node(),
          Scope.NODE,
          output.showsEvidence() ? Scan.Detail.RULES : Scan.Detail.VERDICTS,
          timeout.deadline());
    }

    @Override
    public Optional<Stat> config() {
      try {
        return audit.configState(live.host());
      } catch (IOException | UncheckedIOException e) {
        return Optional.empty(); // reading it says what is wrong
      }
    }

    /**
     * As text, a line when the status or the worst finding changes. In another format, every
     * report.
     */
    @Override
    public List<String> publish(Report report) {
      List<String> failures = output.write(ReportFormats.of(report, false));
      if (output.format() != Format.TEXT) {
        terminal.print(output.format().render(report));
        return failures;
      }
      String worst =
          report.worstFirst().stream()
              .filter(finding -> finding.status() != Status.OK)
              .map(Finding::message)
              .findFirst()
              .orElse("");
      if (!lastState.equals(report.status() + worst)) {
        terminal.print(
            Times.inUtc(report.time())
                + " "
                + report.status()
                + ": "
                + Safe.text(worst.isEmpty() ? report.summary() : worst)
                + "\n");
      }
      lastState = report.status() + worst;
      return failures;
    }

    @Override
    public void say(String message) {
      terminal.say(message);
    }
  }
}
