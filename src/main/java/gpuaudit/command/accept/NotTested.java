package gpuaudit.command.accept;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.report.TestCase;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;

/**
 * What a sign-off does not vouch for. Whoever signs would otherwise take it for a test of the GPUs.
 */
final class NotTested {
  private NotTested() {}

  static List<Note> of(
      List<String> others, List<TestCase> cases, Inventory inventory, List<Gpu> notStarted) {
    List<String> items = new ArrayList<>();
    items.add("computation, GPU memory, interconnects or speed; each GPU was at most opened");
    items.addAll(others);
    List<String> skipped = SignOff.named(cases, TestCase.Result.SKIPPED);
    if (!skipped.isEmpty()) {
      items.add("the skipped " + Words.plural(skipped.size(), "case") + " " + Words.list(skipped));
    }
    if (!notStarted.isEmpty()) {
      items.add("whether the driver starts " + Gpu.describe(notStarted));
    }
    inventory
        .unavailable()
        .forEach(card -> items.add("the GPU at " + card.pci() + " (" + card.reason() + ")"));
    return items.stream().map(item -> new Note(Note.Kind.NOT_TESTED, item + ".")).toList();
  }
}
