package gpuaudit.model.evidence;

import gpuaudit.text.Words;
import org.jspecify.annotations.Nullable;

/**
 * A character device under /dev.
 *
 * @param mode its mode now or, if it is missing, the mode that the driver would give it: none at
 *     all if the driver makes no nodes
 * @param resetTo what any user can have the driver put back, if the driver does that
 * @param missing not created yet, which is no protection: the driver's tools make nodes on demand
 * @param safeToOpen its driver is loaded, and an open() neither claims nor changes the device
 * @param staleMajor the major of a node that is left at this path from before a driver reload. That
 *     node leads nowhere, so the real one counts as missing
 * @param madeMillis when it was made, since the epoch
 */
public record DeviceNode(
    String path,
    int major,
    int minor,
    Role role,
    FileMode mode,
    @Nullable FileMode resetTo,
    boolean missing,
    boolean safeToOpen,
    @Nullable Integer staleMajor,
    @Nullable Long madeMillis) {
  /** What is left to do once NVIDIA's driver leaves its nodes alone. */
  public static final String MAKE_AT_BOOT =
      "With that setting nothing creates the nodes, so have a boot script run `mknod -m 0666"
          + " /dev/nvidiactl c 195 255` and, for each GPU's minor N, `mknod -m 0660 /dev/nvidiaN c"
          + " 195 N`.";

  public DeviceNode(
      String path,
      int major,
      int minor,
      Role role,
      FileMode mode,
      @Nullable FileMode resetTo,
      boolean missing,
      boolean safeToOpen) {
    this(path, major, minor, role, mode, resetTo, missing, safeToOpen, null, null);
  }

  /** What opening a node is good for. */
  public enum Role {
    /** A GPU, which is also the parent of its MIG instances. */
    GPU,
    /**
     * The DRM card node of a GPU that is used through its render node. It takes the same requests.
     */
    CARD,
    /** The capability of a MIG GPU instance or compute instance. */
    MIG,
    /** Needed by every job that uses a GPU, and no use alone. */
    SHARED,
    /** The capability to create and destroy MIG instances. */
    MIG_ADMIN,
    /** Belongs to one GPU but gives no compute. */
    SIDE_DOOR,
    /** Lets its holders share GPU memory. */
    IMEX_CHANNEL;

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }

  /** The way in which a real user of this node opens it. */
  public Access neededAccess() {
    return role == Role.GPU || role == Role.CARD || role == Role.SHARED
        ? Access.READ_WRITE
        : Access.READ;
  }

  /** As policies write it: "c 195:1". */
  public String numbers() {
    return "c " + major + ":" + minor;
  }

  /** Whether a GPU or an instance is reached through it. */
  public boolean isPartOfAGpu() {
    return role == Role.GPU || role == Role.CARD || role == Role.MIG;
  }

  /** It is missing, and only root can change that. */
  public boolean cannotBeMade() {
    return missing && mode.bits() == 0;
  }

  /** Of a missing node, in a few words. */
  public String absence() {
    return staleMajor != null
        ? "the node there has the old major " + staleMajor
        : cannotBeMade() ? "missing, and the driver makes none" : "not created yet";
  }
}
