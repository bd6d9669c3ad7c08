package gpuaudit.scheduler.slurm.conf;

import gpuaudit.text.HostRange;
import gpuaudit.text.Words;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * One entry of a GRES list: {@code gpu:a100:4} in slurm.conf, {@code gpu:2(IDX:0,3)} from scontrol.
 *
 * @param count -1 if it is not given
 * @param detail what is in the parentheses
 */
public record Gres(String text, String name, String type, long count, String detail) {
  private static final Pattern ENTRY = Pattern.compile("([^,(]++)(?:\\(([^)]*+)\\))?(?:,|$)");
  private static final Pattern COUNT =
      Pattern.compile("(\\d{1,20})([KMGTP]?)", Pattern.CASE_INSENSITIVE);

  private static final BigInteger MOST = BigInteger.ONE.shiftLeft(42);

  /** Throws IllegalArgumentException if the text is no such list. */
  static List<Gres> parseList(String list) {
    List<Gres> entries = new ArrayList<>();
    Matcher entry = ENTRY.matcher(list);
    for (int at = list.equals("(null)") ? list.length() : 0; at < list.length(); at = entry.end()) {
      if (!entry.region(at, list.length()).lookingAt() || entry.group(1).startsWith(":")) {
        throw new IllegalArgumentException("\"" + list + "\" is not a list of GRES");
      }
      List<String> parts = new ArrayList<>(Words.split(entry.group(1), ':'));
      String first = parts.remove(0).toLowerCase(Locale.ROOT);
      String name = first.startsWith("gres/") ? first.substring("gres/".length()) : first;
      parts.remove("no_consume");
      long count = -1;
      Matcher number = COUNT.matcher(parts.isEmpty() ? "" : parts.get(parts.size() - 1));
      if (number.matches()) {
        // Slurm counts in 64 bits, as for bytes of scratch. Only a count of GPUs must be exact.
        count =
            new BigInteger(number.group(1)).min(MOST).longValue()
                * (number.group(2).isEmpty() ? 1 : 1024);
        parts.remove(parts.size() - 1);
      }
      if (parts.size() > 1) {
        throw new IllegalArgumentException("\"" + entry.group(1) + "\" is not NAME[:TYPE][:COUNT]");
      }
      String detail = Objects.requireNonNullElse(entry.group(2), "");
      entries.add(new Gres(entry.group(1), name, String.join("", parts), count, detail));
    }
    return entries;
  }

  /** The GPUs and shares in a list; 0 if it is none. */
  public static long countOfGpus(String list) {
    try {
      return parseList(list.replace("(null):", "")).stream()
          .filter(entry -> entry.isGpu() || entry.isShare())
          .mapToLong(entry -> Math.max(entry.count(), entry.indices().size()))
          .sum();
    } catch (IllegalArgumentException notAList) {
      return 0;
    }
  }

  /** An entry of slurm.conf that gives no count counts one. */
  public long amount() {
    return count < 0 ? 1 : count;
  }

  public boolean isGpu() {
    return name.equals("gpu");
  }

  /** Shards and MPS hand out parts of a GPU. */
  public boolean isShare() {
    return name.equals("shard") || name.equals("mps");
  }

  /** The positions in slurmd's list that a job holds; none if scontrol gives only a count. */
  List<Integer> indices() {
    if (detail.matches("IDX:[\\d,-]+")) {
      return HostRange.expand("[" + detail.substring(4) + "]").stream()
          .map(Integer::valueOf)
          .toList();
    }
    // From 23.11.2 a share reads "0/4,2/4": held out of total, for each device in turn.
    List<String> devices = Words.split(detail, ',');
    return IntStream.range(0, devices.size())
        .filter(i -> devices.get(i).matches("[1-9]\\d*/\\d+"))
        .boxed()
        .toList();
  }
}
