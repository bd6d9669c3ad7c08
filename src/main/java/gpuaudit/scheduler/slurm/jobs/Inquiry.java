package gpuaudit.scheduler.slurm.jobs;

import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.slurm.conf.SlurmNames;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds what each job was given: from earlier answers where they hold, else from the controller.
 */
public final class Inquiry {
  /** Questions in flight at once: enough to hide the wait, too few to load the controller. */
  private static final int ASKERS = 3;

  /** Jobs for one run of scontrol. A slow controller must be able to answer them all in time. */
  private static final int BATCH = 32;

  /**
   * What is known of one job: a record, a failure, or neither if the controller knows no such job.
   */
  public record JobLookup(@Nullable JobRecord record, @Nullable String failure) {}

  private final Controller controller;
  private final String epoch;
  private final NodeView view;
  private final Map<String, JobLookup> answers = new ConcurrentHashMap<>();

  /** What is remembered holds only for one {@code epoch}. */
  public Inquiry(Controller controller, String epoch, NodeView view) {
    this.controller = controller;
    this.epoch = epoch;
    this.view = view;
  }

  public JobLookup about(JobProcesses job) {
    return answers.getOrDefault(
        job.id(), new JobLookup(null, "the controller was not asked in time"));
  }

  public void ask(List<JobProcesses> jobs) throws IOException {
    // A job that has no process of its own is not judged, so there is nothing to ask. If it has
    // started a container, the first look leaves it in doubt.
    List<JobProcesses> open =
        jobs.stream()
            .filter(job -> !recall(job))
            .filter(
                job ->
                    !job.members().isEmpty()
                        || view.doubted().contains(SlurmNames.ALL.job(job.id())))
            .toList();
    Queue<List<JobProcesses>> batches = new ConcurrentLinkedQueue<>();
    for (int i = 0; i < open.size(); i += BATCH) {
      batches.add(open.subList(i, Math.min(open.size(), i + BATCH)));
    }
    Callable<Boolean> asker =
        () -> {
          for (List<JobProcesses> batch; (batch = batches.poll()) != null; ) {
            controller.prefetch(batch.stream().map(JobProcesses::id).toList());
            batch.forEach(job -> answers.put(job.id(), fresh(job)));
          }
          return true;
        };
    Deadline patience = Budget.WITH_MARGIN.of(view.deadline());
    for (Future<Boolean> running :
        Stream.generate(() -> patience.start(asker))
            .limit(Math.min(ASKERS, batches.size()))
            .toList()) {
      try {
        patience.await("asking the controller", running);
      } catch (IOException e) {
        if (!patience.passed()) {
          throw e;
        }
        batches.clear(); // the answers so far still count
      }
    }
  }

  private boolean recall(JobProcesses job) {
    Optional<JobRecord> known =
        view.answers()
            .recall(key(job))
            .filter(text -> job.isTended())
            .flatMap(JobRecord::recalled)
            .filter(record -> !view.doubted().contains(SlurmNames.ALL.job(record.id())));
    known.ifPresent(record -> answers.put(job.id(), new JobLookup(record, null)));
    return known.isPresent();
  }

  private JobLookup fresh(JobProcesses job) {
    try {
      Optional<JobRecord> record = controller.job(job.id());
      record
          .filter(found -> job.isTended())
          .flatMap(JobRecord::remembered)
          .ifPresentOrElse(
              text -> view.answers().remember(key(job), text),
              () -> view.answers().forget(key(job)));
      return new JobLookup(record.orElse(null), null);
    } catch (IOException e) {
      return new JobLookup(null, Errors.reason(e));
    }
  }

  private String key(JobProcesses job) {
    return String.join(" ", SlurmNames.ID, epoch, job.id(), job.oldest().identity());
  }
}
