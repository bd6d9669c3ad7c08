package gpuaudit.command.history;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.text.Words;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * One thing that an audit saw, and one line of the history. docs/history.md says what the fields
 * hold for each kind. A field that does not apply is empty.
 */
record Fact(
    Kind kind,
    String job,
    String user,
    List<String> gpus,
    String state,
    int number,
    String name,
    String detail,
    List<String> others) {
  enum Kind {
    GPU,
    JOB,
    HOLDER,
    FINDING
  }

  private static final int FIELDS = 9;

  /** The detail of a holder that the driver saw at work. */
  static final String COMPUTES = "computes";

  /** A job's name and a message are hostile text, of any length. */
  private static final int LONGEST = 600;

  /** An audit that ended before it came to the jobs has only its findings. */
  static Set<String> linesOf(Report report) {
    Evidence evidence = report.evidence();
    List<Fact> facts = new ArrayList<>();
    for (Gpu gpu : evidence.inventory().gpus()) {
      facts.add(
          new Fact(
              Kind.GPU,
              "",
              "",
              List.of(gpu.id().toString()),
              "",
              gpu.index(),
              text(gpu.uuid()),
              gpu.mig() == null ? "" : text(gpu.mig().uuid()),
              gpu.allNodes()));
    }
    Map<JobId, Job> jobs = new HashMap<>();
    evidence.jobs().forEach(job -> jobs.put(job.id(), job));
    Map<JobId, List<GpuId>> given = new HashMap<>();
    for (JobResult result : report.jobs()) {
      Job job = jobs.get(result.id());
      given.put(result.id(), result.given());
      facts.add(
          new Fact(
              Kind.JOB,
              result.id().toString(),
              result.user(),
              texts(result.given()),
              result.verdict().toString(),
              0,
              result.name(),
              job == null ? "" : text(job.shownAs()),
              job == null ? List.of() : job.aliases()));
    }
    for (JobId job : evidence.passing()) {
      facts.add(
          new Fact(
              Kind.JOB, job.toString(), "", List.of(), Timeline.Run.SKIPPED, 0, "", "", List.of()));
    }
    for (Holder holder : evidence.holders()) {
      addHolder(holder, given.getOrDefault(holder.job(), List.of()), report, facts);
    }
    for (Finding finding : report.findings()) {
      if (finding.severity() != Severity.INFO) {
        facts.add(
            new Fact(
                Kind.FINDING,
                text(finding.job()),
                text(finding.user()),
                texts(finding.gpus()),
                finding.waiver() == null ? finding.severity().toString() : "waived",
                0,
                finding.rule() + "/" + finding.cause(),
                finding.message(),
                texts(finding.exposes())));
      }
    }
    Set<String> lines = new LinkedHashSet<>();
    facts.forEach(fact -> lines.add(fact.line()));
    return lines;
  }

  /** A process may have its own GPU open and another's too, and then is two facts. */
  private static void addHolder(Holder holder, List<GpuId> given, Report report, List<Fact> facts) {
    Set<GpuId> foreign = new HashSet<>();
    for (Finding finding : report.findings()) {
      if (finding.rule().accusesHolder() && finding.pids().contains(holder.pid())) {
        foreign.addAll(finding.gpus());
      }
    }
    Map<List<String>, List<String>> held = new LinkedHashMap<>();
    for (Gpu gpu : report.evidence().inventory().gpus()) {
      boolean open = holder.nodes().contains(gpu.ownNode()) || gpu.hasCardAmong(holder.nodes());
      if (open
          || (foreign.contains(gpu.id()) && !Collections.disjoint(holder.nodes(), gpu.nodes()))) {
        Timeline.Relation standing =
            foreign.contains(gpu.id())
                ? Timeline.Relation.FOREIGN
                : given.contains(gpu.id()) ? Timeline.Relation.OWN : Timeline.Relation.OTHER;
        // Of those who are no finding the driver tells only now and then, which would chop them up.
        boolean computes =
            standing == Timeline.Relation.FOREIGN && holder.computesOn().contains(gpu.id());
        held.computeIfAbsent(
                List.of(standing.toString(), computes ? COMPUTES : ""), first -> new ArrayList<>())
            .add(gpu.id().toString());
      }
    }
    held.forEach(
        (how, gpus) ->
            facts.add(
                new Fact(
                    Kind.HOLDER,
                    text(holder.job()),
                    holder.user(),
                    gpus,
                    how.get(0),
                    holder.pid(),
                    holder.name(),
                    how.get(1),
                    List.of())));
  }

  private static String text(@Nullable Object value) {
    return Objects.toString(value, "");
  }

  private static List<String> texts(List<?> values) {
    return values.stream().map(Object::toString).toList();
  }

  /** Facts with one identity in audits that follow each other are one stretch of time. */
  String identity() {
    return String.join(
        "\t",
        kind.name(),
        job,
        user,
        String.join(",", gpus),
        kind == Kind.JOB ? "" : state,
        String.valueOf(number),
        kind == Kind.FINDING ? name : kind == Kind.HOLDER ? detail : "");
  }

  String line() {
    return String.join(
        "\t",
        Words.kebab(kind),
        escape(job),
        escape(user),
        list(gpus),
        state,
        String.valueOf(number),
        escape(name),
        escape(detail),
        list(others));
  }

  private static String list(List<String> items) {
    StringJoiner joined = new StringJoiner(",");
    items.forEach(item -> joined.add(escape(item).replace(",", "%2C")));
    return joined.toString();
  }

  private static String escape(String whole) {
    String text = whole.length() > LONGEST ? whole.substring(0, LONGEST) : whole;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c < ' ' || c > '~' || c == '%' || c == '+') {
        return URLEncoder.encode(text, UTF_8);
      }
    }
    return text;
  }

  /** Throws an IllegalArgumentException if the line is damaged. */
  static Fact parse(String line) {
    String[] fields = line.split("\t", -1);
    if (fields.length != FIELDS) {
      throw new IllegalArgumentException("a fact has " + FIELDS + " fields");
    }
    Fact fact =
        new Fact(
            Kind.valueOf(fields[0].toUpperCase(Locale.ROOT)),
            unescape(fields[1]),
            unescape(fields[2]),
            items(fields[3]),
            fields[4],
            Integer.parseInt(fields[5]),
            unescape(fields[6]),
            unescape(fields[7]),
            items(fields[8]));
    boolean whole =
        (fact.job.isEmpty() || fact.job.indexOf(':') > 0)
            && switch (fact.kind) {
              case GPU -> fact.gpus.size() == 1;
              case JOB -> !fact.job.isEmpty();
              case HOLDER -> List.of("own", "foreign", "other").contains(fact.state);
              case FINDING ->
                  fact.name.contains("/")
                      && fact.others.stream().allMatch(id -> id.indexOf(':') > 0);
            };
    if (!whole) {
      throw new IllegalArgumentException("a field does not fit the fact's kind");
    }
    return fact;
  }

  private static List<String> items(String field) {
    return Words.split(field, ',').stream().map(Fact::unescape).toList();
  }

  private static String unescape(String field) {
    return URLDecoder.decode(field, UTF_8);
  }

  List<GpuId> gpuIds() {
    return gpus.stream().map(GpuId::parse).toList();
  }

  @Nullable JobId jobId() {
    return job.isEmpty() ? null : JobId.parse(job);
  }
}
