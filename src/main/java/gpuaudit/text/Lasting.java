package gpuaudit.text;

import java.util.regex.Pattern;

/** Turns the name of one pod, container or unit into a pattern that fits its successors too. */
public final class Lasting {
  /** Kubernetes draws its suffixes from these, so that they never spell a word. */
  private static final String DRAWN = "[bcdfghjklmnpqrstvwxz24-9]";

  private static final Pattern POD_SUFFIX =
      Pattern.compile("(?:-" + DRAWN + "{8,10})?-" + DRAWN + "{5}$");

  /** A UUID, a hash, or a number such as a job's. */
  private static final Pattern ID =
      Pattern.compile(
          "\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12}"
              + "|(?<=[-_.@])(?:(?=[a-f]*\\d)[0-9a-f]{8,}|\\d+)(?=[-_.]|$)|\\d{4,}");

  private Lasting() {}

  /** The namespace of NAMESPACE/POD stays as it is. */
  public static String pod(String pod) {
    int name = pod.indexOf('/') + 1;
    return pod.substring(0, name)
        + name(POD_SUFFIX.matcher(pod.substring(name)).replaceFirst("-*"));
  }

  /** A name that is little but an id stays as it is, since its pattern would fit strangers. */
  public static String name(String name) {
    String pattern = ID.matcher(name).replaceAll("*").replaceAll("\\*(?:[-_.]\\*)+", "*");
    return pattern.indexOf('*') < 3 || pattern.startsWith("run-") ? name : pattern;
  }
}
