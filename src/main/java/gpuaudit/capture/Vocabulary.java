package gpuaudit.capture;

import gpuaudit.collect.Schedulers;
import gpuaudit.collect.scheduler.Scheduler;
import gpuaudit.snapshot.SchedulerNames;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import java.util.stream.Stream;

/** Texts whose words are the same on every site, and so tell nothing of this one. */
final class Vocabulary {
  private static final List<String> LISTS =
      List.of("/plain-words.properties", "/well-known.properties");

  private Vocabulary() {}

  static List<String> texts() throws IOException {
    List<String> texts = new ArrayList<>();
    for (String name : LISTS) {
      Properties lists = new Properties();
      try (InputStream file = Objects.requireNonNull(Vocabulary.class.getResourceAsStream(name))) {
        lists.load(file);
      }
      lists.values().forEach(list -> texts.add(list.toString()));
    }
    for (Scheduler scheduler : Schedulers.all()) {
      SchedulerNames names = scheduler.names();
      Stream.of(names.id(), names.title(), names.daemons(), names.jobVariable(), names.containers())
          .map(name -> String.valueOf(name).replaceAll("\\\\\\w", " "))
          .forEach(texts::add);
    }
    return texts;
  }
}
