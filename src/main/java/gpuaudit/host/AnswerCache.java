package gpuaudit.host;

import gpuaudit.text.Words;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Properties;

/**
 * What schedulers have already said, so that nobody is asked twice. A key must hold everything that
 * the answer depends on; an answer that no pass asks for is dropped when the rest are saved.
 */
public final class AnswerCache {
  /** Past this an answer is asked for again, whatever its key says. */
  private static final Duration MAX_AGE = Duration.ofHours(1);

  private final Instant now;
  private final Properties saved = new Properties();
  private final Properties used = new Properties();

  /** An empty cache, for a scan at this time. */
  public AnswerCache(Instant now) {
    this.now = now;
  }

  /** Starts from what an earlier run saved. If that is damaged, the cache is empty. */
  public static AnswerCache parse(String text, Instant now) {
    AnswerCache answers = new AnswerCache(now);
    try {
      answers.saved.load(new StringReader(text));
    } catch (IOException | IllegalArgumentException damaged) {
      answers.saved.clear();
    }
    return answers;
  }

  public Optional<String> recall(String key) {
    return recall(key, MAX_AGE);
  }

  /** For an answer that goes out of date sooner. */
  public Optional<String> recall(String key, Duration maxAge) {
    String entry = used.getProperty(key, saved.getProperty(key, ""));
    String stamp = entry.substring(0, Math.max(0, entry.indexOf('@')));
    long age = Words.isNumber(stamp) ? now.getEpochSecond() - Long.parseLong(stamp) : -1;
    if (age < 0 || age > maxAge.toSeconds()) {
      return Optional.empty();
    }
    used.setProperty(key, entry);
    return Optional.of(entry.substring(stamp.length() + 1));
  }

  /** For an answer that has just been given. */
  public void remember(String key, String answer) {
    used.setProperty(key, now.getEpochSecond() + "@" + answer);
  }

  public void forget(String key) {
    used.remove(key);
    saved.remove(key);
  }

  /** The text to save for the next run; nothing if what is saved still holds. */
  public Optional<String> changes() throws IOException {
    if (used.equals(saved) && !used.isEmpty()) {
      return Optional.empty();
    }
    StringWriter text = new StringWriter();
    used.store(text, null);
    return Optional.of(text.toString());
  }
}
