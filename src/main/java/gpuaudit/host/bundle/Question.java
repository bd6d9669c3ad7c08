package gpuaudit.host.bundle;

import gpuaudit.host.Excerpt;
import gpuaudit.host.ProbeRequest;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.text.Words;
import java.nio.file.Path;
import java.util.List;

/** One thing that was asked of a host. */
record Question<T>(Topic<T> topic, String subject) implements Comparable<Question<?>> {
  static Question<String> read(Path file, Excerpt excerpt) {
    return Topic.READ.about(excerpt.name().isEmpty() ? file : file + " for " + excerpt.name());
  }

  static Question<String> find(String program, List<Path> first) {
    return Topic.FIND.about(first.isEmpty() ? program : program + " in " + first);
  }

  /** Which call the probe used is part of the answer, so a replay can ask with any mode. */
  static Question<Probe> probe(ProbeRequest.Visit visit) {
    Credentials who = visit.credentials();
    String place = String.join(" and ", visit.directories());
    return Topic.PROBE.about(place + " as " + who.uid() + ":" + who.gid() + " " + who.groups());
  }

  static Question<OpenNodes> openNodes(List<Integer> threads) {
    return Topic.OPEN_NODES.about(Words.count(threads.size(), "process"));
  }

  @Override
  public int compareTo(Question<?> other) {
    int byTopic = topic.name().compareTo(other.topic.name());
    return byTopic != 0 ? byTopic : subject.compareTo(other.subject);
  }

  @Override
  public String toString() {
    return (topic.name() + " " + subject).strip();
  }
}
