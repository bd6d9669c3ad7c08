package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One line of a device policy, such as {@code deny c 195:1 rw}. It matches a request when its
 * letters include every access that is asked for.
 *
 * @param type 'c', 'b', or 'a' for both
 * @param access the {@link Access} bits
 */
public record DeviceRule(boolean allow, char type, Range major, Range minor, int access) {
  private static final String RANGE = "(\\*|\\d{1,10}(?:-\\d{1,10})?)";
  private static final Pattern LINE =
      Pattern.compile("(?:(allow|deny) )?([abc]) " + RANGE + ":" + RANGE + " ([rwm]{0,3})");

  /** By {@link Access} bits. */
  private static final List<String> LETTERS = List.of("", "m", "r", "rm", "w", "wm", "rw", "rwm");

  /** The numbers from {@code low} to {@code high}. */
  public record Range(long low, long high) {
    public static final Range ANY = new Range(0, 0xffffffffL);

    public boolean contains(long number) {
      return low <= number && number <= high;
    }

    static Range parse(String text) {
      if (text.equals("*")) {
        return ANY;
      }
      int dash = text.indexOf('-');
      long high = Long.parseLong(text.substring(dash + 1));
      return new Range(dash < 0 ? high : Long.parseLong(text.substring(0, dash)), high);
    }

    @Override
    public String toString() {
      return low == ANY.low && high == ANY.high
          ? "*"
          : low == high ? String.valueOf(low) : low + "-" + high;
    }
  }

  /** Reads our own form, or a line of devices.list, which is an allow rule without the word. */
  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  public static DeviceRule parse(String line) {
    Matcher rule = LINE.matcher(line);
    if (!rule.matches()) {
      throw new IllegalArgumentException("not a device rule: " + line);
    }
    String letters = rule.group(5);
    int access = 0;
    for (Access way : Access.values()) {
      access |= letters.contains(way.letters()) ? way.bits() : 0;
    }
    return new DeviceRule(
        !"deny".equals(rule.group(1)),
        rule.group(2).charAt(0),
        Range.parse(rule.group(3)),
        Range.parse(rule.group(4)),
        access);
  }

  /** The rule that decides a request, in a list where the first match wins. */
  public static Optional<DeviceRule> deciding(
      List<DeviceRule> rules, char type, long major, long minor, Access way) {
    for (DeviceRule rule : rules) {
      if ((rule.type == 'a' || rule.type == type)
          && rule.major.contains(major)
          && rule.minor.contains(minor)
          && (way.bits() & ~rule.access) == 0) {
        return Optional.of(rule);
      }
    }
    return Optional.empty();
  }

  /** The rule as devices.list writes it. */
  public String pattern() {
    return type + " " + major + ":" + minor + " " + LETTERS.get(access);
  }

  @JsonValue
  @Override
  public String toString() {
    return (allow ? "allow " : "deny ") + pattern();
  }
}
