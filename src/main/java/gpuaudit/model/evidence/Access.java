package gpuaudit.model.evidence;

import java.util.List;

/** What the kernel can ask a device policy for. The bits are those of BPF_DEVCG_ACC_*. */
public enum Access {
  READ(2, "r"),
  WRITE(4, "w"),
  READ_WRITE(6, "rw"),
  MKNOD(1, "m");

  /** The ways to open a node. A policy may answer each differently, and any of them is reach. */
  public static final List<Access> OPENS = List.of(READ, WRITE, READ_WRITE);

  private final int bits;
  private final String letters;

  Access(int bits, String letters) {
    this.bits = bits;
    this.letters = letters;
  }

  public int bits() {
    return bits;
  }

  public String letters() {
    return letters;
  }
}
