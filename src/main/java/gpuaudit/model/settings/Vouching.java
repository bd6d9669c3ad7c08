package gpuaudit.model.settings;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.ProcessGroup;
import gpuaudit.text.Lasting;
import java.util.Optional;

/** Writes the lines of the config that vouch for a process, and for those that will replace it. */
public final class Vouching {
  public static final String NEEDS_A_UNIT =
      "To vouch for it, run it in a systemd unit of its own, and exempt that unit.";

  private Vouching() {}

  public static String user(String name) {
    return Settings.Exempt.line("users", name);
  }

  public static String unit(String name) {
    return Settings.Exempt.line("units", Lasting.name(name));
  }

  public static String container(String name) {
    return Settings.Exempt.line("containers", Lasting.name(name));
  }

  /** For the pod of NAMESPACE/POD/CONTAINER. */
  public static String pod(String container) {
    return Settings.Exempt.line(
        "pods", Lasting.pod(container.substring(0, Math.max(0, container.lastIndexOf('/')))));
  }

  /** For processes of the class site. Root's have none, unless they have a place of their own. */
  public static Optional<String> site(ProcessGroup group) {
    // To vouch for root would be to vouch for most of the node.
    return Optional.of(narrowest(group)).filter(line -> !line.equals(user("root")));
  }

  private static String narrowest(ProcessGroup group) {
    Basis basis = group.classification().basis();
    String subject = group.classification().subject();
    if (subject == null && basis == Basis.ROOT && isOwnCgroup(group.cgroup())) {
      return Settings.Exempt.line("cgroups", group.cgroup());
    }
    if (subject == null || basis == Basis.ADMIN || basis == Basis.EXEMPT_USER) {
      return user(group.user());
    }
    if (basis == Basis.EXEMPT_GROUP) {
      return Settings.Exempt.line("groups", subject);
    }
    if (basis.inPod()) {
      return pod(subject);
    }
    if (basis.inContainer()) {
      return container(subject);
    }
    return subject.startsWith("/") ? Settings.Exempt.line("cgroups", subject) : unit(subject);
  }

  /** Not the root, and none of those that systemd makes for logins and cron. */
  private static boolean isOwnCgroup(String path) {
    return path.matches("/.+") && !path.contains(".service") && !path.contains(".scope");
  }
}
