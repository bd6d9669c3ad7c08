package gpuaudit.probe;

import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.host.Self;
import gpuaudit.host.Subprocess;
import gpuaudit.model.Words;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The probe program's protocol: lines of tab-separated fields, each way. */
final class Wire {
  private static final Map<Integer, String> ERRNO_NAMES =
      Map.ofEntries(
          Map.entry(0, "OK"),
          Map.entry(1, "EPERM"),
          Map.entry(2, "ENOENT"),
          Map.entry(3, "ESRCH"),
          Map.entry(4, "EINTR"),
          Map.entry(5, "EIO"),
          Map.entry(6, "ENXIO"),
          Map.entry(7, "E2BIG"),
          Map.entry(11, "EAGAIN"),
          Map.entry(12, "ENOMEM"),
          Map.entry(13, "EACCES"),
          Map.entry(16, "EBUSY"),
          Map.entry(19, "ENODEV"),
          Map.entry(22, "EINVAL"),
          Map.entry(30, "EROFS"),
          Map.entry(36, "ENAMETOOLONG"),
          Map.entry(38, "ENOSYS"),
          Map.entry(95, "EOPNOTSUPP"),
          Map.entry(110, "ETIMEDOUT"));

  /**
   * The whole lines of an answer.
   *
   * @param failure why the program stopped early, if it did
   */
  record Answer(List<List<String>> lines, @Nullable String failure) {
    static Answer of(String text, @Nullable String failure) {
      String whole = text.substring(0, text.lastIndexOf('\n') + 1);
      return new Answer(
          Words.split(whole, '\n').stream().map(line -> List.of(line.split("\t", -1))).toList(),
          failure);
    }

    /** Lines are matched with the request by their order, so none after a bad one is of use. */
    Answer upToFirstNot(Predicate<List<String>> wellFormed) {
      List<List<String>> good = lines.stream().takeWhile(wellFormed).toList();
      return good.size() == lines.size()
          ? this
          : new Answer(good, "the probe's answer could not be understood");
    }
  }

  private final StringBuilder request = new StringBuilder();

  Wire line(Object... fields) {
    request.append(
        Arrays.stream(fields).map(String::valueOf).collect(Collectors.joining("\t", "", "\n")));
    return this;
  }

  Answer send(String command, Deadline deadline) {
    try {
      Subprocess.Result result =
          Subprocess.run(
              Self.installed("libexec/gpu-audit-probe"),
              List.of(command),
              Map.of(),
              request.toString(),
              deadline);
      return Answer.of(result.out(), result.succeeded() ? null : result.complaint());
    } catch (IOException e) {
      return new Answer(List.of(), HostFiles.reason(e));
    }
  }

  static boolean isNumber(String field) {
    return Words.isNumber(field) && Long.parseLong(field) <= Integer.MAX_VALUE;
  }

  static String errno(String number) {
    return ERRNO_NAMES.getOrDefault(
        isNumber(number) ? Integer.parseInt(number) : -1, "errno " + number);
  }
}
