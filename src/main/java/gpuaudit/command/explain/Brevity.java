package gpuaudit.command.explain;

import java.util.List;
import java.util.Optional;

/** Decides how much of a list an explanation shows, and remembers if it left anything out. */
final class Brevity {
  private final boolean verbose;
  private boolean shortened;

  Brevity(boolean verbose) {
    this.verbose = verbose;
  }

  boolean isVerbose() {
    return verbose;
  }

  <T> List<T> some(List<T> all, int most) {
    if (verbose || all.size() <= most) {
      return all;
    }
    shortened = true;
    return all.subList(0, most);
  }

  void leftSomethingOut() {
    shortened = true;
  }

  Optional<Walkthrough.Section> hint() {
    return shortened
        ? Optional.of(
            new Walkthrough.Section(
                "More", List.of("Name a GPU to see its details, or add -v to see everything.")))
        : Optional.empty();
  }
}
