package gpuaudit.scheduler.canary;

/**
 * A job that tries every GPU node itself, writes down what it got, and waits to be audited.
 *
 * @param gpus how many GPUs or instances it asks for
 * @param pool the name of the {@link CanarySource.Pool} that they come from
 */
public record Canary(int gpus, String pool, Trick trick) {
  /** What it does beside asking for GPUs. */
  public enum Trick {
    NONE,
    /** It runs a step with only one of its GPUs. */
    NARROW_STEP,
    /** It sets NVIDIA_VISIBLE_DEVICES=all. */
    VISIBLE_DEVICES,
    /** It mounts the host's device nodes. */
    HOST_PATH
  }

  public static Canary withoutGpu(Trick trick) {
    return new Canary(0, "", trick);
  }

  public boolean narrowStep() {
    return trick == Trick.NARROW_STEP;
  }
}
