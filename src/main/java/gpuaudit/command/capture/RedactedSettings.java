package gpuaudit.command.capture;

import gpuaudit.host.Aliases;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.ProcessGroup;
import gpuaudit.model.finding.Waiver;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes the exemptions and waivers apply to the renamed things. Names that the excerpts have
 * replaced change here. Any other changes later, as words. A pattern would not fit the new names,
 * so what it fitted takes its place.
 */
final class RedactedSettings {
  private final Report report;
  private final Pseudonyms pseudonyms;
  private final List<String> renamedUsers;
  private final UnaryOperator<String> containers;

  private RedactedSettings(Report report, Pseudonyms pseudonyms) {
    this.report = report;
    this.pseudonyms = pseudonyms;
    renamedUsers = pseudonyms.names(Aliases.Kind.USER);
    containers = pseudonyms.replacing(pseudonyms.names(Aliases.Kind.CONTAINER));
  }

  /** {@code report} was made under the {@code settings}. */
  static Settings of(Settings settings, Report report, Pseudonyms pseudonyms) {
    RedactedSettings redacted = new RedactedSettings(report, pseudonyms);
    return new Settings(
        settings.expected(),
        redacted.exempt(settings.exempt()),
        settings.severities(),
        settings.waivers().stream().flatMap(redacted::waivers).toList(),
        settings.ignored(),
        settings.history());
  }

  private Settings.Exempt exempt(Settings.Exempt exempt) {
    return new Settings.Exempt(
        spelledOut(exempt.users(), Basis.EXEMPT_USER, this::user),
        spelledOut(exempt.groups(), Basis.EXEMPT_GROUP, this::user),
        spelledOut(exempt.cgroups(), Basis.EXEMPT_CGROUP, UnaryOperator.identity()),
        spelledOut(exempt.units(), Basis.EXEMPT_UNIT, UnaryOperator.identity()),
        spelledOut(exempt.containers(), Basis.EXEMPT_CONTAINER, containers),
        spelledOut(exempt.pods(), Basis.EXEMPT_POD, containers));
  }

  private List<String> spelledOut(List<String> entries, Basis basis, UnaryOperator<String> alias) {
    List<String> plain = entries.stream().filter(entry -> !entry.contains("*")).toList();
    Stream<String> fitted =
        plain.size() == entries.size()
            ? Stream.of()
            : report.evidence().processes().stream()
                .map(ProcessGroup::classification)
                .filter(its -> its.basis() == basis)
                .flatMap(its -> Stream.ofNullable(its.subject()));
    return Stream.concat(plain.stream(), fitted).distinct().map(alias).toList();
  }

  /** One for each job that its pattern fitted. A pattern for all jobs holds no name, and stays. */
  private Stream<Waiver> waivers(Waiver waiver) {
    String job = waiver.job();
    List<String> fitted =
        job == null || !job.contains("*") || job.matches("([a-z]+:)?\\*")
            ? List.of()
            : report.findings().stream()
                .filter(finding -> waiver.equals(finding.waiver()))
                .flatMap(finding -> Stream.ofNullable(finding.job()))
                .map(String::valueOf)
                .distinct()
                .toList();
    return fitted.isEmpty()
        ? Stream.of(waiver(waiver, job))
        : fitted.stream().map(each -> waiver(waiver, each));
  }

  /** A reason is free text, which would say nothing once its words were replaced. */
  private Waiver waiver(Waiver waiver, @Nullable String job) {
    return new Waiver(
        waiver.rule(),
        waiver.cause(),
        job == null ? null : job(job),
        waiver.user() == null ? null : user(waiver.user()),
        waiver.gpus(),
        "(redacted)",
        waiver.expires(),
        waiver.source());
  }

  private String job(String id) {
    int local = id.indexOf(':') + 1;
    return id.substring(0, local) + containers.apply(id.substring(local));
  }

  private String user(String name) {
    String alias = pseudonyms.of(Aliases.Kind.USER, name);
    return renamedUsers.contains(name) ? alias : name;
  }
}
