package gpuaudit.evidence;

import gpuaudit.text.Words;
import org.jspecify.annotations.Nullable;

/**
 * A character device under /dev.
 *
 * @param mode its mode now or, if it is missing, the mode that the driver would give it
 * @param resetTo what any user can have the driver put back, if the driver does that
 * @param missing not created yet, which is no protection: the driver's tools make nodes on demand
 * @param safeToOpen its driver is loaded, and an open() neither claims nor changes the device
 */
public record DeviceNode(
    String path,
    int major,
    int minor,
    Role role,
    FileMode mode,
    @Nullable FileMode resetTo,
    boolean missing,
    boolean safeToOpen) {

  /** What opening a node is good for. */
  public enum Role {
    /** A GPU, which is also the parent of its MIG instances. */
    GPU,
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
    return role == Role.GPU || role == Role.SHARED ? Access.READ_WRITE : Access.READ;
  }

  /** As policies write it: "c 195:1". */
  public String numbers() {
    return "c " + major + ":" + minor;
  }

  /** Whether a GPU or an instance is reached through it. */
  public boolean isPartOfAGpu() {
    return role == Role.GPU || role == Role.MIG;
  }
}
