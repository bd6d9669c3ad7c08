package gpuaudit.node.bpf;

/** A program does something that we don't model, so its answer is unknown. We never guess. */
public final class Undecidable extends Exception {
  Undecidable(String why) {
    super(why, null, false, false);
  }
}
