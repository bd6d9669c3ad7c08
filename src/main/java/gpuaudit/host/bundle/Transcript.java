package gpuaudit.host.bundle;

import gpuaudit.host.Aliases;
import gpuaudit.host.Auditor;
import gpuaudit.host.Command;
import gpuaudit.host.Excerpt;
import gpuaudit.model.evidence.HostFacts;
import gpuaudit.model.snapshot.Account;
import gpuaudit.text.Io;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/** What a host answered in one pass. */
final class Transcript {
  /**
   * One answer. With neither a value nor a failure, the thing asked for is not there.
   *
   * @param excerpt what a bundle may keep of a file's text or a command's output
   * @param hung the host never answered, so no caller got to handle the failure
   */
  record Recorded(@Nullable Object value, @Nullable String failure, Excerpt excerpt, boolean hung) {
    Recorded(@Nullable Object value, @Nullable String failure, Excerpt excerpt) {
      this(value, failure, excerpt, false);
    }

    static Recorded hung(String why) {
      return new Recorded(null, why, Excerpt.WHOLE, true);
    }

    static Recorded of(@Nullable Object value) {
      return new Recorded(value, null, Excerpt.WHOLE);
    }

    static Recorded failed(String why) {
      return new Recorded(null, why, Excerpt.WHOLE);
    }
  }

  /** Below this are the system's own accounts, whose names say nothing about a site. */
  private static final long FIRST_PRIVATE_ID = 500;

  private static final long NOBODY = 65534;

  private final ConcurrentSkipListMap<Question<?>, Recorded> answers =
      new ConcurrentSkipListMap<>();

  private final Set<String> unanswered = ConcurrentHashMap.newKeySet();

  /** The subjects of the questions that {@link #get} had no answer to. */
  Set<String> unanswered() {
    return unanswered;
  }

  Map<Question<?>, Recorded> answers() {
    return answers;
  }

  boolean has(Question<?> question) {
    return answers.containsKey(question);
  }

  /** The first answer stands, so that all who ask in one pass see the same node. */
  void add(Question<?> question, Recorded answer) {
    answers.putIfAbsent(question, answer);
  }

  /**
   * Throws UncheckedIOException if it was never answered, so that no caller takes that for absence.
   */
  <T> Optional<T> get(Question<T> question) throws IOException {
    Recorded answer = answers.get(question);
    if (answer == null) {
      unanswered.add(question.subject());
      throw unanswerable(question);
    }
    if (answer.hung()) {
      throw Io.unchecked(new IOException(answer.failure()));
    }
    if (answer.failure() != null) {
      throw new IOException(answer.failure());
    }
    return Optional.ofNullable(question.topic().type().cast(answer.value()));
  }

  static String lacks(Question<?> question) {
    return "the bundle has no answer to \"" + question + "\"";
  }

  static UncheckedIOException unanswerable(Question<?> question) {
    return Io.unchecked(new IOException(lacks(question)));
  }

  /** With only what a bundle may keep of each answer. */
  Transcript excerpted(Aliases aliases) {
    Transcript kept = new Transcript();
    answers.forEach(
        (question, answer) ->
            kept.add(
                question,
                new Recorded(
                    excerpt(answer, aliases), answer.failure(), Excerpt.WHOLE, answer.hung())));
    return kept;
  }

  private static @Nullable Object excerpt(Recorded answer, Aliases aliases) {
    Object value = answer.value();
    if (value instanceof String text) {
      return answer.excerpt().keep().apply(text, aliases);
    }
    if (value instanceof Command.Result result) {
      String out = answer.excerpt().keep().apply(result.out(), aliases);
      // Of a failure, the audit uses the last line.
      String err = result.succeeded() ? "" : result.err().strip().replaceFirst("(?s).*\n", "");
      return new Command.Result(result.program(), result.finished(), result.exitCode(), out, err);
    }
    if (value instanceof Account account) {
      boolean system = account.id() < FIRST_PRIVATE_ID || account.id() == NOBODY;
      return new Account(
          system ? account.name() : aliases.of(Aliases.Kind.USER, account.name()),
          account.id(),
          account.gid(),
          "/",
          account.shell());
    }
    if (value instanceof Auditor auditor) {
      return new Auditor(
          auditor.pid(),
          auditor.root(),
          aliases.of(Aliases.Kind.HOST, auditor.hostName()),
          auditor.kernel(),
          auditor.nonce());
    }
    if (value instanceof HostFacts facts) {
      return new HostFacts(
          aliases.of(Aliases.Kind.HOST, facts.name()),
          facts.kernel(),
          facts.os(),
          facts.hardware());
    }
    return value;
  }
}
