package gpuaudit.collect.scheduler;

import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.util.Optional;
import java.util.Properties;

/**
 * What schedulers have already said, so that nobody is asked twice. A key must hold everything that
 * the answer depends on; an answer that no pass asks for is dropped when the rest are saved.
 */
public final class AnswerCache {
  private final Properties saved = new Properties();
  private final Properties used = new Properties();

  /** Starts from what an earlier run saved. If that is damaged, the cache is empty. */
  public static AnswerCache parse(String text) {
    AnswerCache answers = new AnswerCache();
    try {
      answers.saved.load(new StringReader(text));
    } catch (IOException | IllegalArgumentException damaged) {
      answers.saved.clear();
    }
    return answers;
  }

  public Optional<String> recall(String key) {
    Optional<String> answer = Optional.ofNullable(used.getProperty(key, saved.getProperty(key)));
    answer.ifPresent(text -> remember(key, text));
    return answer;
  }

  public void remember(String key, String answer) {
    used.setProperty(key, answer);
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
