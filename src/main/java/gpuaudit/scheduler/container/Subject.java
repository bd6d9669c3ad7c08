package gpuaudit.scheduler.container;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.scheduler.NodeView;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/**
 * A container to diagnose, with three things that may differ: what it asked for, what it was
 * granted, and what its runtime passed in. A cause is where they do.
 *
 * @param granted by the kubelet, or by the request of whoever may use the engine
 * @param passed as its runtime recorded. A hook's nodes are not among them
 */
record Subject(
    Claim claim,
    Container container,
    ContainerSpec started,
    List<Gpu> byVariable,
    List<Gpu> byMounts,
    List<Gpu> granted,
    List<Gpu> passed) {
  static Subject of(Claim claim, Container container, ContainerSpec started, NodeView view) {
    Job job = claim.job();
    Allocation allocation = job.allocation();
    return new Subject(
        claim,
        container,
        started,
        started.askedByVariable(job.id(), view),
        started.askedByMounts(job.id(), view),
        view.inventory().withIds(allocation == null ? List.of() : allocation.gpus()),
        started.passed(view.inventory()));
  }

  Job job() {
    return claim.job();
  }

  List<Gpu> notGranted(List<Gpu> gpus) {
    return gpus.stream().filter(gpu -> !granted.contains(gpu)).toList();
  }

  List<Gpu> notPassed() {
    return granted.stream().filter(gpu -> !passed.contains(gpu)).toList();
  }

  /** Whether neither its runtime nor a hook has added a GPU. */
  boolean isUntouched() {
    return passed.isEmpty() && !started.hooked();
  }

  /** Whether it would lose its own GPUs if the runtime ignored the variable. */
  boolean needsVariable() {
    return byMounts.isEmpty()
        && started.visibleDevices().filter(value -> !value.equals("all")).isPresent()
        && !Collections.disjoint(byVariable, granted);
  }

  /** Why it reaches these GPUs, if there are any. */
  Stream<Diagnosis> leak(Cause cause, List<Gpu> gpus, String message, Fix fix) {
    return gpus.isEmpty()
        ? Stream.empty()
        : Stream.of(about(job(), cause, gpus).saying(message, fix).explaining(Symptom.ANY_LEAK));
  }

  /** Why it can't open these GPUs, if there are any. */
  Stream<Diagnosis> lockOut(Cause cause, List<Gpu> gpus, String message, Fix fix) {
    return gpus.isEmpty()
        ? Stream.empty()
        : Stream.of(about(job(), cause, gpus).saying(message, fix).explaining(Symptom.LOCKED_OUT));
  }

  static Diagnosis.Builder about(Job job, Cause cause, List<Gpu> gpus) {
    return Diagnosis.of(job.scheduler(), cause).gpus(Gpu.ids(gpus)).jobs(List.of(job.id()));
  }
}
