package gpuaudit.command.history.timeline;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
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

  /** The time that it asks about, where no record says when that began. */
  public Timeline.Period period(Instant now) {
    Instant to =
        (until == null || until.isAfter(now) ? now : until).truncatedTo(ChronoUnit.SECONDS);
    return new Timeline.Period(since == null || since.isAfter(to) ? to : since, to);
  }

  boolean isUsers(@Nullable String name) {
    return user == null || user.equals(name);
  }

  boolean isAbout(long first, long last) {
    return (since == null || last >= since.getEpochSecond())
        && (until == null || first <= until.getEpochSecond());
  }
}
