package gpuaudit.snapshot;

import java.util.Map;

/**
 * The users that have processes here.
 *
 * @param accounts by uid; a uid may have none
 * @param uidMin the first uid that is a person's, from login.defs
 */
public record Users(Map<Long, Account> accounts, long uidMin) {
  private static final long NOBODY = 65534;
  private static final long FIRST_DYNAMIC = 61184;
  private static final long LAST_DYNAMIC = 65519;

  /** A person, as opposed to root, a system account, nobody or one of systemd's dynamic users. */
  public boolean isOrdinary(long uid) {
    return uid >= Math.max(uidMin, 1)
        && uid != NOBODY
        && (uid < FIRST_DYNAMIC || uid > LAST_DYNAMIC);
  }

  public boolean hasAccount(long uid) {
    return accounts.containsKey(uid);
  }

  /** The number itself if it has no name. */
  public String name(long uid) {
    Account account = accounts.get(uid);
    return account == null ? String.valueOf(uid) : account.name();
  }
}
