package gpuaudit.host;

import gpuaudit.model.evidence.FileMode;
import java.time.Instant;
import java.time.temporal.ChronoUnit;

/**
 * What stat(2) says of a file.
 *
 * @param filesystem the device that holds it, as mountinfo writes that: "0:27"
 * @param major of a device node, like {@code minor}
 */
public record Stat(
    Type type,
    FileMode mode,
    boolean sticky,
    String filesystem,
    long inode,
    int major,
    int minor,
    long modifiedMicros,
    long changedMicros) {
  /** The kinds of file that the audit tells apart. */
  public enum Type {
    CHARACTER_DEVICE,
    DIRECTORY,
    LINK,
    OTHER
  }

  public boolean isCharacterDevice() {
    return type == Type.CHARACTER_DEVICE;
  }

  public boolean isDirectory() {
    return type == Type.DIRECTORY;
  }

  public boolean isSameFile(Stat other) {
    return inode == other.inode && filesystem.equals(other.filesystem);
  }

  /**
   * A file that is moved or copied into place can keep an old time of modification, but not this.
   */
  public Instant changed() {
    return Instant.EPOCH.plus(Math.max(modifiedMicros, changedMicros), ChronoUnit.MICROS);
  }

  public Instant modified() {
    return Instant.EPOCH.plus(modifiedMicros, ChronoUnit.MICROS);
  }
}
