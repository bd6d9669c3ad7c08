package gpuaudit.command.history.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
import gpuaudit.text.Words;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * One line of the history. docs/history.md says what the fields hold for each kind. A field that
 * does not apply is empty.
 */
public record Fact(
    Kind kind,
    String job,
    String user,
    List<String> gpus,
    String state,
    int number,
    String name,
    String detail,
    List<String> others) {
  /**
   * Those up to FIX last from audit to audit. The rest are events, which have times of their own.
   */
  public enum Kind {
    GPU,
    JOB,
    HOLDER,
    FINDING,
    SETTING,
    FIX,
    OPEN,
    TALLY,
    GAP,
    ACTION
  }

  private static final int FIELDS = 9;

  /** The detail of a holder that the driver saw at work. */
  public static final String COMPUTES = "computes";

  /** The state of a job that was starting or ending. */
  public static final String SKIPPED = "skipped";

  /** A job's name and a message are hostile text, of any length. */
  private static final int LONGEST = 1200;

  /** Facts with one identity in audits that follow each other are one stretch of time. */
  String identity() {
    return String.join(
        "\t",
        kind.name(),
        job,
        user,
        String.join(",", gpus),
        kind == Kind.JOB ? "" : state,
        String.valueOf(number),
        kind == Kind.HOLDER ? detail : kind == Kind.JOB || kind == Kind.GPU ? "" : name);
  }

  public String line() {
    return String.join(
        "\t",
        Words.kebab(kind),
        escape(job),
        escape(user),
        list(gpus),
        state,
        String.valueOf(number),
        escape(name),
        escape(detail),
        list(others));
  }

  private static String list(List<String> items) {
    StringJoiner joined = new StringJoiner(",");
    items.forEach(item -> joined.add(escape(item).replace(",", "%2C")));
    return joined.toString();
  }

  private static String escape(String whole) {
    String text = whole.length() > LONGEST ? whole.substring(0, LONGEST) : whole;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c < ' ' || c > '~' || c == '%' || c == '+') {
        return URLEncoder.encode(text, UTF_8);
      }
    }
    return text;
  }

  /** Throws an IllegalArgumentException if the line is damaged. */
  static Fact parse(String line) {
    String[] fields = line.split("\t", -1);
    if (fields.length != FIELDS) {
      throw new IllegalArgumentException("a fact has " + FIELDS + " fields");
    }
    Fact fact =
        new Fact(
            Kind.valueOf(fields[0].toUpperCase(Locale.ROOT)),
            unescape(fields[1]),
            unescape(fields[2]),
            items(fields[3]),
            fields[4],
            Integer.parseInt(fields[5]),
            unescape(fields[6]),
            unescape(fields[7]),
            items(fields[8]));
    boolean whole =
        (fact.job.isEmpty() || fact.job.indexOf(':') > 0)
            && switch (fact.kind) {
              case GPU -> fact.gpus.size() == 1;
              case JOB, TALLY -> !fact.job.isEmpty();
              case SETTING, FIX -> true;
              case OPEN ->
                  List.of("foreign", "other", "unknown").contains(fact.state)
                      && fact.isTimed()
                      && Words.isNumber(fact.detail);
              case GAP, ACTION -> fact.isTimed();
              case HOLDER -> List.of("own", "foreign", "other").contains(fact.state);
              case FINDING ->
                  fact.name.contains("/")
                      && fact.others.stream().allMatch(id -> id.indexOf(':') > 0);
            };
    if (!whole) {
      throw new IllegalArgumentException("a field does not fit the fact's kind");
    }
    return fact;
  }

  private static List<String> items(String field) {
    return Words.split(field, ',').stream().map(Fact::unescape).toList();
  }

  private static String unescape(String field) {
    return URLDecoder.decode(field, UTF_8);
  }

  private boolean isTimed() {
    return others.size() == 2 && from() <= to();
  }

  /** When an event began, in seconds since the epoch. */
  public long from() {
    return Mark.time(others.get(0));
  }

  public long to() {
    return Mark.time(others.get(1));
  }

  boolean isEvent() {
    return kind.compareTo(Kind.FIX) > 0;
  }

  Fact inState(String other) {
    return new Fact(kind, job, user, gpus, other, number, name, detail, others);
  }

  public List<GpuId> gpuIds() {
    return gpus.stream().map(GpuId::parse).toList();
  }

  public @Nullable JobId jobId() {
    return job.isEmpty() ? null : JobId.parse(job);
  }
}
