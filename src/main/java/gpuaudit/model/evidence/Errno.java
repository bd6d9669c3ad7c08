package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import org.jspecify.annotations.Nullable;

/**
 * How a system call ended. It is no enum, since a report may hold any errno.
 *
 * @param name "OK", a name such as "EPERM", or "errno 77"
 */
public record Errno(String name) {
  public static final Errno OK = of(0);
  public static final Errno EPERM = of(1);
  public static final Errno ENOENT = of(2);
  public static final Errno EIO = of(5);
  public static final Errno ENXIO = of(6);
  public static final Errno EACCES = of(13);
  public static final Errno EBUSY = of(16);
  public static final Errno ENODEV = of(19);
  public static final Errno EINVAL = of(22);

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  public Errno {}

  /** The numbers are the same on x86-64 and aarch64. */
  public static Errno of(int number) {
    return new Errno(
        switch (number) {
          case 0 -> "OK";
          case 1 -> "EPERM";
          case 2 -> "ENOENT";
          case 3 -> "ESRCH";
          case 4 -> "EINTR";
          case 5 -> "EIO";
          case 6 -> "ENXIO";
          case 7 -> "E2BIG";
          case 11 -> "EAGAIN";
          case 12 -> "ENOMEM";
          case 13 -> "EACCES";
          case 16 -> "EBUSY";
          case 19 -> "ENODEV";
          case 22 -> "EINVAL";
          case 30 -> "EROFS";
          case 36 -> "ENAMETOOLONG";
          case 38 -> "ENOSYS";
          case 95 -> "EOPNOTSUPP";
          case 110 -> "ETIMEDOUT";
          default -> "errno " + number;
        });
  }

  /** The rules compare these for every job and node, and a record's own equals costs watch 4%. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Errno errno && name.equals(errno.name);
  }

  @Override
  public int hashCode() {
    return name.hashCode();
  }

  @JsonValue
  @Override
  public String toString() {
    return name;
  }
}
