package gpuaudit.node.use;

import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.Logins;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.Users;
import gpuaudit.text.Words;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Reads a process's login from /proc. Without one, a process is only the less accused. */
public record LoginReader(Host host, Users users, Deadline deadline) implements Logins {
  private static final String UNSET = "4294967295";

  @Override
  public Optional<Long> loginUid(Proc process) {
    return host.ifReadable(Path.of("/proc/" + process.tid(), "loginuid"), Excerpt.WHOLE)
        .filter(uid -> Words.isNumber(uid) && !uid.equals(UNSET))
        .map(Long::valueOf);
  }

  @Override
  public Optional<Account> account(long uid) {
    String key = String.valueOf(uid);
    return Optional.ofNullable(users.accounts().get(uid))
        .or(
            () ->
                host.accounts(Account.Database.PASSWD, List.of(key), Budget.ACCOUNTS.of(deadline))
                    .get(key));
  }
}
