package gpuaudit.command.self;

import gpuaudit.model.finding.Status;
import gpuaudit.output.Page;
import gpuaudit.output.Safe;
import gpuaudit.output.Style;
import java.util.Locale;

/** The terminal output of {@code self}. */
public final class SelfText {
  private SelfText() {}

  public static String render(SelfReport report, Style style) {
    Page page = Page.headed(report.status(), report.summary(), style);
    if (!report.gpus().isEmpty()) {
      table(page.blank(), report, style);
    }
    if (report.source() != null || !report.masks().isEmpty()) {
      page.blank();
    }
    if (report.source() != null) {
      page.wrapped("", "What was given is taken from " + report.source() + ".");
    }
    for (SelfReport.Mask mask : report.masks()) {
      page.wrapped("", mask.variable() + "=" + mask.value() + " selects " + mask.effect() + ".");
    }
    for (SelfReport.Trouble trouble : report.findings()) {
      Status status = trouble.severity().status();
      String rank = status == Status.OK ? "NOTE" : status.name();
      page.blank()
          .line(style.paint(status, rank) + " " + trouble.rule() + " (" + trouble.cause() + ")");
      if (!trouble.message().equals(report.summary())) {
        page.wrapped("  ", trouble.message());
      }
      page.fix("  Fix: ", 7, trouble.fix());
    }
    return page.toString();
  }

  private static void table(Page page, SelfReport report, Style style) {
    int width = report.gpus().stream().mapToInt(gpu -> gpu.label().length()).reduce(3, Math::max);
    String row = "%-" + width + "s  %-12s  %-5s  ";
    page.line(style.bold(String.format(Locale.ROOT, row, "GPU", "Address", "Given") + "Opens"));
    for (SelfReport.Unit gpu : report.gpus()) {
      Boolean given = gpu.given();
      page.wrapped(
          String.format(
              Locale.ROOT,
              row,
              gpu.label(),
              Safe.text(gpu.id().pci()),
              given == null ? "?" : given ? "yes" : "no"),
          gpu.obstacle() == null ? "yes" : (gpu.opens() ? "partly: " : "no: ") + gpu.obstacle());
    }
  }
}
