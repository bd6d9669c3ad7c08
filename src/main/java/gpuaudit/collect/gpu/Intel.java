package gpuaudit.collect.gpu;

import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** Finds Intel GPUs. Each SR-IOV function is a PCI device with a render node of its own. */
final class Intel {
  private static final String INTEGRATED = "0000:00:02.0";

  private final Gpus found;

  Intel(Gpus found) {
    this.found = found;
  }

  void find() throws IOException {
    List<String> devices = found.bus().devices("0x8086", "0x03");
    for (String pci : devices) {
      // Beside real GPUs, no scheduler hands out the processor's own graphics.
      if (pci.equals(INTEGRATED) && (devices.size() > 1 || !found.isEmpty())) {
        found.withheld(pci, "the processor's integrated graphics");
        continue;
      }
      Optional<DrmCard> card = DrmCard.at(pci, "Intel", found);
      if (card.isPresent()) {
        found.driver(found.bus().driverOf(pci).orElse("Intel DRM"));
        found.add(List.of(card.get().unit(card.get().renderNode(), null, List.of(), found)));
      } else {
        found.unknownToDriver(pci);
      }
    }
  }
}
