package gpuaudit.scheduler;

import gpuaudit.host.HostFiles;
import gpuaudit.host.RunDirectory;
import gpuaudit.host.Stat;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Properties;

/**
 * What schedulers have already said, so that nobody is asked twice. A key must hold everything that
 * the answer depends on; an answer that no look asks for is dropped when the rest are saved.
 */
public final class Answers {
  private static final Path FILE = Path.of("/run/gpu-audit/cache/answers");

  private final Properties saved = new Properties();
  private final Properties used = new Properties();

  /** Starts from the last run's answers. A cache that is damaged, or not root's alone, is empty. */
  public static Answers fromCache() {
    Answers answers = new Answers();
    try {
      Stat.requireRootOnly(FILE);
      answers.saved.load(new StringReader(HostFiles.text(FILE)));
    } catch (IOException | IllegalArgumentException unusable) {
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

  /** An I/O error only costs the next run some questions. */
  public void saveToCache() throws IOException {
    if (!used.equals(saved) || used.isEmpty()) {
      StringWriter text = new StringWriter();
      used.store(text, null);
      RunDirectory.write(FILE, text.toString());
    }
  }
}
