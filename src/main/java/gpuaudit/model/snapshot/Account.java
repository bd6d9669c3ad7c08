package gpuaudit.model.snapshot;

import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A user or a group.
 *
 * @param gid a user's own group
 */
public record Account(String name, long id, long gid, String home, String shell) {
  /** As getent names them. */
  public enum Database {
    PASSWD,
    GROUP
  }

  /**
   * The answer to a lookup.
   *
   * @param found by the name or number that was asked for
   * @param failure why those that are not in {@code found} may exist all the same
   */
  public record Search(Map<String, Account> found, @Nullable String failure) {
    public Optional<Account> get(String key) {
      return Optional.ofNullable(found.get(key));
    }
  }

  public boolean answersTo(String key) {
    return key.equals(name) || key.equals(String.valueOf(id));
  }

  /** An empty shell means /bin/sh. */
  public boolean hasLoginShell() {
    return !Set.of("nologin", "false", "true", "sync")
        .contains(shell.substring(shell.lastIndexOf('/') + 1).strip());
  }
}
