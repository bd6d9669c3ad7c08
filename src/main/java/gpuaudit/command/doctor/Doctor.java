package gpuaudit.command.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.audit.config.ConfigFile;
import gpuaudit.command.health.HealthConf;
import gpuaudit.command.health.LiveNode;
import gpuaudit.command.monitor.ProofFile;
import gpuaudit.command.options.AuditOptions;
import gpuaudit.command.options.ReplayOption;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.CgroupLayout;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.ProcessClass;
import gpuaudit.model.evidence.ProcessGroup;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.settings.Vouching;
import gpuaudit.scheduler.Drainer;
import gpuaudit.text.Errors;
import gpuaudit.text.Io;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Checks gpu-audit's own set-up on the live node, and changes nothing. */
final class Doctor {
  private final Host host;
  private final Deadline deadline;
  private final List<Checkup.Check> checks = new ArrayList<>();

  Doctor(Host host, Deadline deadline) {
    this.host = host;
    this.deadline = deadline;
  }

  /**
   * {@code result} is the saved report, and {@code reader} the monitoring user if the admin names
   * one.
   */
  Checkup examine(@Nullable Path config, Path result, @Nullable String reader) throws IOException {
    Monitoring.awaitNewWatch(host, Budget.QUESTION.of(deadline));
    Settings settings = settings(config);
    HealthConf health = HealthConf.read(host);
    if (!health.faults().isEmpty()) {
      checks.add(
          Checkup.Check.warning(
              "health",
              String.join("; ", health.faults()) + ".",
              "Correct it, and check it with `gpu-audit lint`."));
    }
    Report report =
        Scan.run(
                host,
                new Scan.Request(Scope.NODE, ProbeMode.ACCESS, settings, Scan.Detail.RULES),
                Scan.Earlier.nothing(host).knowing(new ProofFile().read()),
                Budget.QUESTION.of(deadline))
            .report();
    Monitoring monitoring = new Monitoring(host, settings, result);
    checks.add(monitoring.auditing());
    ask("result", () -> monitoring.result(reader, Budget.QUESTION.of(deadline)));
    ask("history", monitoring::history);
    checks.add(
        monitoring.opens(
            report.evidence().cgroups() != CgroupLayout.V1
                && !report.evidence().inventory().gpus().isEmpty()));
    new LiveNode(host, any -> Optional.empty(), () -> settings, deadline, ignored -> {})
        .drainer()
        .ifPresent(drainer -> checks.add(hooks(drainer.hooks(), health)));
    checks.add(proven(report));
    List<ProcessGroup> services = presumedHolders(report);
    checks.add(services(report, services));
    return Checkup.of(
        host,
        digest(config),
        checks,
        services.stream()
            .flatMap(group -> Vouching.site(group).stream())
            .distinct()
            .sorted()
            .toList());
  }

  private void ask(String name, Io.Call<Checkup.Check> examination) {
    try {
      checks.add(examination.run());
    } catch (IOException e) {
      String why = Words.capital(Errors.reason(e)) + ".";
      checks.add(
          new Checkup.Check(name, Status.UNKNOWN, why, "Put that right, and run this again."));
    }
  }

  private Settings settings(@Nullable Path config) {
    Path file = config == null ? ConfigFile.DEFAULT : config;
    try {
      Settings settings =
          AuditOptions.settings(new ReplayOption.Node(host, null), config, deadline);
      checks.add(
          Checkup.Check.ok(
              "config",
              LiveHost.local().exists(file) || host.exists(file)
                  ? file + " loads."
                  : "There is no " + file + ", so the defaults apply."));
      return settings;
    } catch (IOException e) {
      checks.add(
          new Checkup.Check(
              "config",
              Status.CRITICAL,
              "It does not load, so a new audit is UNKNOWN, and a running `watch` keeps its old"
                  + " config: "
                  + Errors.reason(e).replaceFirst("(?<![.?])$", "."),
              "Correct the file, or its owner and mode."));
      return Settings.DEFAULT;
    }
  }

  private String digest(@Nullable Path config) {
    String text =
        Stream.of(config == null ? ConfigFile.DEFAULT : config, HealthConf.FILE)
            .map(file -> LiveHost.local().ifReadable(file, Excerpt.WHOLE).orElse(""))
            .collect(Collectors.joining("\0"));
    return text.length() == 1
        ? "none"
        : UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).toString().substring(0, 8);
  }

  private static Checkup.Check hooks(Drainer.Hooks hooks, HealthConf conf) {
    String name = "hooks";
    if (!hooks.faults().isEmpty()) {
      return Checkup.Check.warning(
          name, "A hook is set, and can't run.", String.join(" ", hooks.faults()));
    }
    if (!hooks.health() && !conf.rules().isEmpty()) {
      return Checkup.Check.warning(
          name,
          HealthConf.FILE + " lists rules to drain for, and no health check runs gpu-audit.",
          hooks.advice());
    }
    String run =
        hooks.health()
            ? hooks.epilog()
                ? "The health check and the epilog run gpu-audit."
                : "The health check runs gpu-audit."
            : hooks.epilog()
                ? "The epilog runs gpu-audit."
                : "No hook of the scheduler runs gpu-audit.";
    return Checkup.Check.ok(
        name,
        run
            + (conf.rules().isEmpty()
                ? " The node is never drained, which is the default."
                : " health.conf asks for a drain on " + Words.list(conf.rules()) + "."));
  }

  /** An idle node that has just been installed is healthy, so this is never a warning. */
  private static Checkup.Check proven(Report report) {
    return report.showsProof()
        ? Checkup.Check.ok(
            "proven", "The node is proven: a job of the running node daemon was denied a GPU.")
        : Checkup.Check.optional(
            "proven",
            "The node is not proven yet.",
            "The next sound job proves it. Under Slurm or HTCondor, so does `gpu-audit accept"
                + " --quick --as USER`.");
  }

  /** Those that the audit accuses are left out: nobody should vouch for them by pasting. */
  private static List<ProcessGroup> presumedHolders(Report report) {
    Evidence evidence = report.evidence();
    Set<Integer> holders =
        evidence.holders().stream()
            .map(Holder::pid)
            .filter(
                pid ->
                    report.findings().stream().noneMatch(finding -> finding.pids().contains(pid)))
            .collect(Collectors.toSet());
    return evidence.processes().stream()
        .filter(
            group ->
                group.classification().kind() == ProcessClass.SITE
                    && group.classification().basis().presumed()
                    && group.classification().basis() != Basis.ADMIN
                    && !Collections.disjoint(group.pids(), holders))
        .toList();
  }

  private static Checkup.Check services(Report report, List<ProcessGroup> groups) {
    String name = "services";
    if (!report.evidence().coversJobs() && report.status() == Status.UNKNOWN) {
      return new Checkup.Check(
          name, Status.UNKNOWN, report.summary(), "`gpu-audit scan` says what to do.");
    }
    if (groups.isEmpty()) {
      return Checkup.Check.ok(name, "No process holds a GPU on presumption alone.");
    }
    List<String> names =
        groups.stream()
            .flatMap(
                group ->
                    group.classification().subject() != null
                        ? Stream.of(group.classification().subject())
                        : report.evidence().holders().stream()
                            .filter(holder -> group.pids().contains(holder.pid()))
                            .map(Holder::name))
            .distinct()
            .sorted()
            .toList();
    return Checkup.Check.optional(
        name,
        "These have GPUs open, and are presumed to be the site's: " + Words.some(names, 8) + ".",
        Words.sentences(
            "They are a finding only if they compute on a job's GPU.",
            groups.stream().allMatch(group -> Vouching.site(group).isPresent())
                ? ""
                : "To vouch for one that is in no unit, give it a unit of its own."));
  }
}
