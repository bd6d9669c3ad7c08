package gpuaudit.host.bundle;

import gpuaudit.host.Auditor;
import gpuaudit.host.Command;
import gpuaudit.host.Stat;
import gpuaudit.model.evidence.HostFacts;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.Program;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProgramListing;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A kind of question that a host answers, and the type of the answer. Bundles have these names. */
public record Topic<T>(String name, Class<T> type) {
  /** The time, in ISO 8601, and the time zone. */
  public record Clock(String time, String zone) {}

  /** A directory's entries. */
  public record Listing(List<String> names) {
    static Listing of(List<Path> entries) {
      return new Listing(entries.stream().map(it -> String.valueOf(it.getFileName())).toList());
    }
  }

  /** The process table without its processes, each of which is an answer of its own. */
  public record Table(
      String boot,
      List<Integer> pids,
      List<Long> unreadUsers,
      @Nullable Map<Long, String> failures) {
    /** A time that is none makes the bundle's reader refuse the line. */
    public Table {
      boot = Instant.parse(boot).toString();
    }
  }

  static final Topic<Auditor> AUDITOR = new Topic<>("auditor", Auditor.class);
  static final Topic<Clock> CLOCK = new Topic<>("clock", Clock.class);
  static final Topic<HostFacts> MACHINE = new Topic<>("machine", HostFacts.class);
  static final Topic<String> VARIABLE = new Topic<>("variable", String.class);
  static final Topic<String> READ = new Topic<>("read", String.class);
  static final Topic<Listing> LIST = new Topic<>("list", Listing.class);
  static final Topic<Boolean> EXISTS = new Topic<>("exists", Boolean.class);
  static final Topic<Stat> STAT = new Topic<>("stat", Stat.class);
  static final Topic<Stat> LSTAT = new Topic<>("lstat", Stat.class);
  static final Topic<String> LINK = new Topic<>("readlink", String.class);
  static final Topic<String> REAL_PATH = new Topic<>("realpath", String.class);
  static final Topic<Table> PROCESSES = new Topic<>("processes", Table.class);
  static final Topic<Proc> PROCESS = new Topic<>("process", Proc.class);
  static final Topic<Boolean> RUNNING = new Topic<>("running", Boolean.class);
  static final Topic<Account> USER = new Topic<>("user", Account.class);
  static final Topic<Account> GROUP = new Topic<>("group", Account.class);
  static final Topic<String> FIND = new Topic<>("which", String.class);
  static final Topic<Command.Result> RUN = new Topic<>("run", Command.Result.class);
  static final Topic<ProgramListing.Entry> ATTACHED =
      new Topic<>("attached", ProgramListing.Entry.class);
  static final Topic<Program> PROGRAM = new Topic<>("program", Program.class);
  static final Topic<Probe> PROBE = new Topic<>("probe", Probe.class);
  static final Topic<OpenNodes> OPEN_NODES = new Topic<>("open-nodes", OpenNodes.class);

  private static final List<Topic<?>> ALL =
      List.of(
          AUDITOR,
          CLOCK,
          MACHINE,
          VARIABLE,
          READ,
          LIST,
          EXISTS,
          STAT,
          LSTAT,
          LINK,
          REAL_PATH,
          PROCESSES,
          PROCESS,
          RUNNING,
          USER,
          GROUP,
          FIND,
          RUN,
          ATTACHED,
          PROGRAM,
          PROBE,
          OPEN_NODES);

  static Optional<Topic<?>> named(String name) {
    return ALL.stream().filter(topic -> topic.name.equals(name)).findFirst();
  }

  static Topic<Account> of(Account.Database database) {
    return database == Account.Database.PASSWD ? USER : GROUP;
  }

  /** Asks about one thing, such as a path. */
  Question<T> about(Object subject) {
    return new Question<>(this, subject.toString());
  }
}
