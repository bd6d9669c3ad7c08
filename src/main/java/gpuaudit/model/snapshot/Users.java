package gpuaudit.model.snapshot;

import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The users that have processes here.
 *
 * @param accounts by uid; a uid may have none
 * @param uidMin the first uid that is a person's, from login.defs
 * @param dynamic the uids that systemd has allocated to services
 * @param failure why a uid that is not in {@code accounts} may have one all the same
 */
public record Users(
    Map<Long, Account> accounts, long uidMin, Set<Long> dynamic, @Nullable String failure) {
  public static final long NOBODY = 65534;

  /** Whether the uid is of the range that people get, and no service has been given it. */
  public boolean isOrdinary(long uid) {
    return uid >= Math.max(uidMin, 1) && uid != NOBODY && !dynamic.contains(uid);
  }

  public boolean hasAccount(long uid) {
    return accounts.containsKey(uid);
  }

  public boolean hasLoginShell(long uid) {
    Account account = accounts.get(uid);
    return account != null && account.hasLoginShell();
  }

  /** Whether the lookup failed to say if it has an account. */
  public boolean isUnknown(long uid) {
    return failure != null && !hasAccount(uid);
  }

  /** The number itself if it has no name. */
  public String name(long uid) {
    Account account = accounts.get(uid);
    return account == null ? String.valueOf(uid) : account.name();
  }
}
