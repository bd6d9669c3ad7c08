package gpuaudit.command.history;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What an admin asks of the history. All that is given must fit. */
public record HistoryQuery(
    @Nullable String job,
    @Nullable String gpu,
    @Nullable String user,
    @Nullable Instant since,
    @Nullable Instant until) {
  /** "job 42 of ana", or nothing if it is about no job or user. An idle GPU is an answer too. */
  public String subject() {
    return job == null && user == null
        ? ""
        : (job == null ? "anything" : "job " + job)
            + (user == null ? "" : " of " + user)
            + (gpu == null ? "" : " on GPU " + gpu);
  }

  /** The same question, for another node's command line. */
  public List<String> arguments() {
    List<String> words = new ArrayList<>();
    BiConsumer<String, @Nullable Object> add =
        (name, value) -> Stream.ofNullable(value).forEach(given -> words.add(name + "=" + given));
    add.accept("--job", job);
    add.accept("--gpu", gpu);
    add.accept("--user", user);
    add.accept("--since", since);
    add.accept("--until", until);
    return words;
  }

  boolean isAbout(long first, long last) {
    return (since == null || last >= since.getEpochSecond())
        && (until == null || first <= until.getEpochSecond());
  }
}
