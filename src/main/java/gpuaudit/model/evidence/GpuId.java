package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;

/**
 * Names a GPU by its PCI address, a MIG instance as ADDRESS/GI/CI, or a partition as ADDRESS/pN.
 *
 * @param part what follows the address, with its slash; empty for a whole card
 */
public record GpuId(String pci, String part) {
  public static GpuId ofCard(String pci) {
    return new GpuId(pci, "");
  }

  public static GpuId ofInstance(String pci, int gi, int ci) {
    return new GpuId(pci, "/" + gi + "/" + ci);
  }

  public static GpuId ofPartition(String pci, int partition) {
    return new GpuId(pci, "/p" + partition);
  }

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  public static GpuId parse(String text) {
    int slash = text.indexOf('/');
    return slash < 0 ? ofCard(text) : new GpuId(text.substring(0, slash), text.substring(slash));
  }

  /** Whether it names {@code other}, or the card that {@code other} is a part of. */
  public boolean covers(GpuId other) {
    return pci.equals(other.pci) && (part.isEmpty() || part.equals(other.part));
  }

  @JsonValue
  @Override
  public String toString() {
    return pci + part;
  }
}
