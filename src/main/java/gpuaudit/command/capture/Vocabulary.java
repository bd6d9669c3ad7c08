package gpuaudit.command.capture;

import gpuaudit.audit.Schedulers;
import gpuaudit.command.options.Resources;
import gpuaudit.model.evidence.DeviceFamily;
import gpuaudit.model.evidence.Manager;
import gpuaudit.model.snapshot.SchedulerNames;
import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Texts whose words are the same on every site, and so tell nothing of this one. */
final class Vocabulary {
  private static final List<String> LISTS =
      List.of("/plain-words.properties", "/well-known.properties");

  private Vocabulary() {}

  static List<String> texts() throws IOException {
    List<String> texts = new ArrayList<>();
    for (String name : LISTS) {
      Properties lists = new Properties();
      lists.load(new StringReader(Resources.text(name)));
      lists.values().forEach(list -> texts.add(list.toString()));
    }
    for (SchedulerNames names : Schedulers.names()) {
      add(
          texts,
          names.id(),
          names.title(),
          names.daemons(),
          names.jobVariable(),
          names.containers());
    }
    for (Manager manager : Manager.ALL) {
      add(texts, manager.cgroup(), manager.launcher());
      Stream.ofNullable(manager.setup()).forEach(setup -> add(texts, setup.files()));
    }
    for (DeviceFamily family : DeviceFamily.ALL) {
      add(texts, family.title(), family.node(), family.sharedNodes());
    }
    return texts;
  }

  /** In a pattern, a letter after a backslash is no part of a word. */
  private static void add(List<String> texts, @Nullable Object... namesAndPatterns) {
    Stream.of(namesAndPatterns)
        .map(each -> String.valueOf(each).replaceAll("\\\\\\w", " "))
        .forEach(texts::add);
  }
}
