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
import java.util.HashMap;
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

  private static final Map<String, Topic<?>> BY_NAME = new HashMap<>();

  static final Topic<Auditor> AUDITOR = known("auditor", Auditor.class);
  static final Topic<Clock> CLOCK = known("clock", Clock.class);
  static final Topic<HostFacts> MACHINE = known("machine", HostFacts.class);
  static final Topic<String> VARIABLE = known("variable", String.class);
  static final Topic<String> READ = known("read", String.class);
  static final Topic<Listing> LIST = known("list", Listing.class);
  static final Topic<Boolean> EXISTS = known("exists", Boolean.class);
  static final Topic<Stat> STAT = known("stat", Stat.class);
  static final Topic<Stat> LSTAT = known("lstat", Stat.class);
  static final Topic<String> LINK = known("readlink", String.class);
  static final Topic<String> REAL_PATH = known("realpath", String.class);
  static final Topic<Table> PROCESSES = known("processes", Table.class);
  static final Topic<Proc> PROCESS = known("process", Proc.class);
  static final Topic<Boolean> RUNNING = known("running", Boolean.class);
  static final Topic<Account> USER = known("user", Account.class);
  static final Topic<Account> GROUP = known("group", Account.class);
  static final Topic<String> FIND = known("which", String.class);
  static final Topic<Command.Result> RUN = known("run", Command.Result.class);
  static final Topic<ProgramListing.Entry> ATTACHED = known("attached", ProgramListing.Entry.class);
  static final Topic<Program> PROGRAM = known("program", Program.class);
  static final Topic<Probe> PROBE = known("probe", Probe.class);
  static final Topic<OpenNodes> OPEN_NODES = known("open-nodes", OpenNodes.class);

  private static <T> Topic<T> known(String name, Class<T> type) {
    Topic<T> topic = new Topic<>(name, type);
    BY_NAME.put(name, topic);
    return topic;
  }

  static Optional<Topic<?>> named(String name) {
    return Optional.ofNullable(BY_NAME.get(name));
  }

  static Topic<Account> of(Account.Database database) {
    return database == Account.Database.PASSWD ? USER : GROUP;
  }

  /** Asks about one thing, such as a path. */
  Question<T> about(Object subject) {
    return new Question<>(this, subject.toString());
  }
}
