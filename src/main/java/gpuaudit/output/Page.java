package gpuaudit.output;

import gpuaudit.model.finding.Status;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Builds terminal text that fits 80 columns. */
public final class Page {
  public static final int WIDTH = 80;

  private static final Pattern PIECE = Pattern.compile("`[^`]*+`\\S*+|\\S++");

  private final StringBuilder text = new StringBuilder();

  /** A page that opens with a status and its summary. */
  public static Page headed(Status status, String summary, Style style) {
    return new Page()
        .wrapped(style.paint(status, status.name()) + ": ", status.name().length() + 2, summary);
  }

  /** Adds a line as it is. Whatever in it came from the node must be {@link Safe} already. */
  public Page line(String line) {
    text.append(line.stripTrailing()).append('\n');
    return this;
  }

  public Page blank() {
    return line("");
  }

  /** Adds hostile text, wrapped, after {@code label} and from then on under its end. */
  public Page wrapped(String label, String hostile) {
    return wrapped(label, label.length(), hostile);
  }

  /** The same, for a label with colour codes in it or a hanging indent. */
  public Page wrapped(String label, int indent, String hostile) {
    String rest = Safe.text(hostile);
    int room = WIDTH - indent;
    String start = label;
    while (rest.length() > room) {
      int space = beforeCode(rest, rest.lastIndexOf(' ', room), room);
      int cut =
          space > 0
              ? space
              : Math.max(rest.lastIndexOf('/', room), rest.lastIndexOf(',', room - 1) + 1);
      cut = cut > 0 ? cut : Character.isLowSurrogate(rest.charAt(room)) ? room - 1 : room;
      line(start + rest.substring(0, cut));
      rest = rest.substring(cut).stripLeading();
      start = " ".repeat(indent);
    }
    return line(start + rest);
  }

  /** Like {@link #wrapped}, but a word or a `line to paste` that is too long stays in one piece. */
  public Page fix(String label, int indent, String hostile) {
    StringBuilder line = new StringBuilder(label);
    int width = -1;
    for (String piece :
        PIECE.matcher(Safe.text(hostile)).results().map(MatchResult::group).toList()) {
      if (width >= 0 && indent + width + 1 + piece.length() > WIDTH) {
        line(line.toString());
        line = new StringBuilder(" ".repeat(indent));
        width = -1;
      }
      line.append(width < 0 ? "" : " ").append(piece);
      width += 1 + piece.length();
    }
    return line(line.toString());
  }

  /** Moves a line break out of a `line to paste`, if that would fit on a line of its own. */
  private static int beforeCode(String text, int space, int room) {
    int open = text.lastIndexOf(" `", space - 1);
    int close = open < 0 ? -1 : text.indexOf('`', open + 2);
    return open > 0 && close > space && close - open < room ? open : space;
  }

  public static String pad(String text, int width) {
    return text + " ".repeat(Math.max(0, width - text.codePointCount(0, text.length())));
  }

  @Override
  public String toString() {
    return text.toString();
  }
}
