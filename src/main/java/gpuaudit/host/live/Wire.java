package gpuaudit.host.live;

import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Errno;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The probe program's protocol: lines of tab-separated fields, each way. */
final class Wire {

  /**
   * The whole lines of an answer.
   *
   * @param failure why the program stopped early, if it did
   */
  record Response(List<List<String>> lines, @Nullable String failure) {
    static Response of(String text, @Nullable String failure) {
      List<List<String>> lines = new ArrayList<>();
      // The fields are cut straight from the text, since one of them may be a whole program.
      int tab = text.indexOf('\t');
      for (int start = 0, end; (end = text.indexOf('\n', start)) >= 0; start = end + 1) {
        if (end > start) {
          List<String> fields = new ArrayList<>();
          for (; tab >= 0 && tab < end; tab = text.indexOf('\t', start)) {
            fields.add(text.substring(start, tab));
            start = tab + 1;
          }
          fields.add(text.substring(start, end));
          lines.add(fields);
        }
      }
      return new Response(lines, failure);
    }

    /** The answers of two programs that shared a request, as one. */
    Response and(Response other) {
      List<List<String>> both = new ArrayList<>(lines);
      both.addAll(other.lines);
      return new Response(both, failure == null ? other.failure : failure);
    }

    /** Lines are matched with the request by their order, so none after a bad one is of use. */
    Response upToFirstNot(Predicate<List<String>> wellFormed) {
      List<List<String>> good = lines.stream().takeWhile(wellFormed).toList();
      return good.size() == lines.size()
          ? this
          : new Response(good, "the probe's answer could not be understood");
    }
  }

  private final StringBuilder request = new StringBuilder();

  Wire line(Object... fields) {
    for (int i = 0; i < fields.length; i++) {
      request.append(fields[i]).append(i + 1 < fields.length ? '\t' : '\n');
    }
    return this;
  }

  Command command(Root root, String name) {
    return root.probe(List.of(name), Map.of()).reading(request.toString());
  }

  Response send(Root root, String command, Deadline deadline) {
    try {
      Command.Result result = Subprocess.run(command(root, command), deadline);
      return Response.of(result.out(), result.succeeded() ? null : result.complaint());
    } catch (IOException e) {
      return new Response(List.of(), Errors.reason(e));
    }
  }

  /** One program's part of a request. They take turns, so the earlier items still come first. */
  static <T> List<T> share(List<T> items, int which, int shares) {
    List<T> share = new ArrayList<>();
    for (int i = which; i < items.size(); i += shares) {
      share.add(items.get(i));
    }
    return share;
  }

  static boolean isNumber(String field) {
    return Words.isNumber(field) && Long.parseLong(field) <= Integer.MAX_VALUE;
  }

  /** Whole bytes, in lower case. */
  static boolean isHex(String field) {
    for (byte digit : field.getBytes(StandardCharsets.ISO_8859_1)) {
      if ((digit < '0' || digit > '9') && (digit < 'a' || digit > 'f')) {
        return false;
      }
    }
    return field.length() % 2 == 0;
  }

  static Errno errno(String number) {
    return isNumber(number) ? Errno.of(Integer.parseInt(number)) : new Errno("errno " + number);
  }
}
