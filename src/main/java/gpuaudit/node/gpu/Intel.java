package gpuaudit.node.gpu;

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
    for (String pci : found.bus().devices("0x8086", "0x03")) {
      if (pci.equals(INTEGRATED)) {
        found.integrated(pci, "graphics", () -> add(pci));
      } else {
        add(pci);
      }
    }
  }

  private void add(String pci) throws IOException {
    Optional<DrmCard> card = DrmCard.at(pci, "Intel", found);
    if (card.isPresent()) {
      found.driver(found.bus().driverOf(pci).orElse("Intel DRM"));
      found.add(card.get().unit(null, null, null, List.of(), found));
    } else {
      found.unknownToDriver(pci);
    }
  }
}
