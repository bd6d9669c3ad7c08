package gpuaudit.text;

/** Host names, which one program gives in full and another without the domain. */
public final class HostNames {
  private HostNames() {}

  /** "gpu01" is "GPU01.example.org", which is not "gpu01.example.com". */
  public static boolean same(String one, String other) {
    return one.equalsIgnoreCase(other)
        || one.equalsIgnoreCase(withoutDomain(other))
        || withoutDomain(one).equalsIgnoreCase(other);
  }

  public static String withoutDomain(String name) {
    return name.replaceFirst("\\..*", "");
  }
}
