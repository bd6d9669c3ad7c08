package gpuaudit.model.snapshot;

import java.util.Optional;

/** Who logged in to start a process. Few processes need this, so no snapshot holds it. */
public interface Logins {
  /** The uid of the login that it descends from, which su and sudo don't change. */
  Optional<Long> loginUid(Proc process);

  /** Also of a user who has no process. */
  Optional<Account> account(long uid);
}
