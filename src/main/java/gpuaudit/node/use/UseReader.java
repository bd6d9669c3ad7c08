package gpuaudit.node.use;

import gpuaudit.host.AnswerCache;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Use;
import gpuaudit.model.snapshot.Opener;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Puts each process to the drivers of the GPUs that it has open. A failure is never "idle". */
public final class UseReader {
  /** One way to learn who computes. */
  interface Source {
    /** Whether it has anything to say about this process. */
    boolean knows(Opener opener);

    /** An answer for each that is wanted, by pid. It may add answers that cost nothing more. */
    Map<Integer, Use> ask(List<Opener> openers) throws IOException;
  }

  private UseReader() {}

  /** By pid. A process that no driver was asked about is left out. */
  public static Map<Integer, Use> read(
      Host host, Snapshot snapshot, List<Opener> openers, AnswerCache answers, Deadline deadline) {
    Map<Integer, Use> uses = new HashMap<>();
    if (openers.isEmpty()) {
      return uses;
    }
    Drivers drivers = new Drivers(host, snapshot.inventory(), openers, Budget.USE.of(deadline));
    for (Source source :
        List.of(
            new NvidiaUse(drivers, snapshot.processes(), answers),
            new KfdUse(drivers),
            new DrmUse(drivers))) {
      ask(source, openers.stream().filter(source::knows).toList())
          .forEach((pid, use) -> uses.merge(pid, use, Use::and));
    }
    for (Opener opener : openers) {
      Use use = uses.get(opener.pid());
      if (use != null && use.unknown() != null && opener.monitor()) {
        uses.compute(
            opener.pid(), (pid, had) -> use.computes().isEmpty() ? null : Use.on(use.computes()));
      }
    }
    return uses;
  }

  private static Map<Integer, Use> ask(Source source, List<Opener> openers) {
    try {
      return openers.isEmpty() ? Map.of() : source.ask(openers);
    } catch (IOException | UncheckedIOException e) {
      Use unknown = Use.unknown(Errors.reason(e));
      return openers.stream()
          .filter(Opener::wanted)
          .collect(Collectors.toMap(Opener::pid, opener -> unknown));
    }
  }
}
