package gpuaudit.scheduler.canary;

/**
 * A job that tries every GPU node itself, writes down what it got, and waits to be audited.
 *
 * @param gpus how many GPUs or instances it asks for
 * @param pool the name of the {@link CanarySource.Pool} that they come from
 * @param way the way in that it takes, such as a runtime class; empty for the usual one
 */
public record Canary(int gpus, String pool, Trick trick, String way) {
  /** What it does beside asking for GPUs. */
  public enum Trick {
    NONE,
    /** It runs a step with only one of its GPUs. */
    NARROW_STEP,
    /** It sets NVIDIA_VISIBLE_DEVICES=all. */
    VISIBLE_DEVICES,
    /** It mounts the host's device nodes. */
    HOST_PATH,
    /** It asks NVIDIA's runtime for GPU 0 by a mount of /dev/null. */
    MOUNT_REQUEST,
    /** It tries the GPUs once more, through the wrapper of its way. */
    WRAPPED
  }

  /** Starts the name of each canary's pod. */
  public static final String POD_PREFIX = "gpu-canary-";

  public static Canary withoutGpu(Trick trick) {
    return new Canary(0, "", trick, "");
  }

  public Canary doing(Trick other) {
    return new Canary(gpus, pool, other, way);
  }

  public Canary through(String other) {
    return new Canary(gpus, pool, trick, other);
  }

  public boolean narrowStep() {
    return trick == Trick.NARROW_STEP;
  }
}
