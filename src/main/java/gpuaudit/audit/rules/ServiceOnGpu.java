package gpuaudit.audit.rules;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.ProcessGroup;
import gpuaudit.model.evidence.Trace;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.settings.Vouching;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * {@code service-on-gpu}: a process that is only presumed to be the site's computes on a job's GPU.
 * If it traces to a person or another job, that is {@code foreign-holder}.
 */
final class ServiceOnGpu {
  private final NodeReach facts;
  private final List<Holder> holders;
  private final Holder first;
  private final ProcessGroup group;

  private ServiceOnGpu(NodeReach facts, ProcessGroup group, List<Holder> holders) {
    this.facts = facts;
    this.group = group;
    this.holders = holders;
    first = holders.get(0);
  }

  static List<Finding> findings(NodeReach facts) {
    List<Holder> suspects =
        facts.evidence().holders().stream().filter(ServiceOnGpu::mayCompute).toList();
    List<Finding> findings = new ArrayList<>();
    for (ProcessGroup group :
        suspects.isEmpty() ? List.<ProcessGroup>of() : facts.evidence().processes()) {
      if (!group.classification().basis().presumed()) {
        continue;
      }
      Map<Optional<Trace>, List<Holder>> computing = new LinkedHashMap<>();
      List<Holder> doubtful = new ArrayList<>();
      for (Holder holder :
          suspects.stream().filter(each -> group.pids().contains(each.pid())).toList()) {
        if (!Trespass.byComputing(facts, holder).isEmpty()) {
          computing
              .computeIfAbsent(Optional.ofNullable(holder.trace()), trace -> new ArrayList<>())
              .add(holder);
        } else if (whyUnknown(holder) != null && !Trespass.byHolding(facts, holder).isEmpty()) {
          doubtful.add(holder);
        }
      }
      for (List<Holder> alike : computing.values()) {
        findings.add(
            Outsider.unlessInDoubt(facts, new ServiceOnGpu(facts, group, alike).accusation()));
      }
      if (!doubtful.isEmpty()) {
        findings.add(new ServiceOnGpu(facts, group, doubtful).doubt());
      }
    }
    return findings;
  }

  private static boolean mayCompute(Holder holder) {
    return holder.use() != null
        && !holder.use().idle()
        && (holder.trace() == null || !holder.trace().vouched());
  }

  private static @Nullable String whyUnknown(Holder holder) {
    return holder.use() == null ? null : holder.use().unknown();
  }

  private Finding accusation() {
    List<Gpu> gpus = gpus(Trespass::byComputing);
    String act = who() + " computes on " + Gpu.describe(gpus) + ".";
    String exposure = Witness.exposure(Trespass.victims(facts, first, gpus));
    Basis basis = group.classification().basis();
    Trace trace = first.trace();
    if (trace == null) {
      Cause cause =
          basis.inPod()
              ? Cause.SITE_POD
              : basis.inContainer() ? Cause.SITE_CONTAINER : Cause.SITE_SERVICE;
      return Trespass.about(facts, Rule.SERVICE_ON_GPU, cause, holders, gpus)
          .saying(
              Words.sentences(
                  act,
                  "It " + basis.story() + ", so it may watch a job's GPU, but not use it.",
                  exposure),
              Fix.of(
                      "Stop it, run it as a job, or give it a GPU that the scheduler does not hand"
                          + " out.")
                  .then(exemption()));
    }
    JobId job = trace.job();
    Cause cause = job == null ? Cause.STARTED_BY_USER : Cause.STARTED_BY_JOB;
    return Trespass.about(facts, Rule.FOREIGN_HOLDER, cause, holders, gpus)
        .user(trace.user())
        .job(facts.job(job).isPresent() ? job : null)
        .saying(
            Words.sentences(
                act,
                (job == null ? "It is user " + trace.user() + "'s: it " : "It ")
                    + trace.how()
                    + ".",
                exposure),
            Fix.of("End the processes, and have that work run as a job with its own GPU.")
                .then(exemption()));
  }

  private Finding doubt() {
    List<Gpu> gpus = gpus(Trespass::byHolding);
    return Trespass.about(facts, Rule.UNVERIFIED, Cause.USE_UNKNOWN, holders, gpus)
        .saying(
            "%s has %s open, and whether it computes there is unknown: %s."
                .formatted(who(), Gpu.describe(gpus), whyUnknown(first)),
            Fix.of(
                    gpus.get(0).isNvidia()
                        ? "Check that `nvidia-smi -q -x` answers where gpu-audit runs, or raise"
                            + " --timeout."
                        : "Find out what the process does there.")
                .then(exemption()));
  }

  private List<Gpu> gpus(BiFunction<NodeReach, Holder, List<Gpu>> ofHolder) {
    List<Gpu> all =
        holders.stream().flatMap(holder -> ofHolder.apply(facts, holder).stream()).toList();
    return facts.gpusWhere(all::contains);
  }

  /** "Process 812 (triton) of user svc, in triton.service,". */
  private String who() {
    Basis basis = group.classification().basis();
    String subject = group.classification().subject();
    String kind = basis.inPod() ? "the pod " : basis.inContainer() ? "the container " : "";
    return "Process "
        + first.pid()
        + " ("
        + first.name()
        + ") of user "
        + first.user()
        + (subject == null ? "" : ", in " + kind + subject)
        + (holders.size() > 1 ? ", like " + (holders.size() - 1) + " more" : "")
        + (subject != null || holders.size() > 1 ? "," : "");
  }

  /** No exemption covers a part of a job. */
  private String exemption() {
    Trace trace = first.trace();
    if (trace != null && trace.job() != null) {
      return "";
    }
    return trace == null
        ? Vouching.site(group).map(Settings.Exempt::advice).orElse(Vouching.NEEDS_A_UNIT)
        : Settings.Exempt.advice(Vouching.user(trace.user()));
  }
}
