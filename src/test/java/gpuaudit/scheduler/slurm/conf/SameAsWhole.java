package gpuaudit.scheduler.slurm.conf;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.Aliases;
import gpuaudit.scheduler.slurm.jobs.JobRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Checks that Slurm's readers make the same of an excerpt as of the whole text. */
public final class SameAsWhole {
  /** The keys that the collector and the diagnoser look up. */
  private static final Set<String> READ =
      Set.of(
          "autodetect",
          "cgroupplugin",
          "clustername",
          "constraindevices",
          "exclusive",
          "file",
          "files",
          "gres",
          "grestypes",
          "killwait",
          "multiplefiles",
          "name",
          "nodeaddr",
          "nodehostname",
          "nodename",
          "nodes",
          "nodeset",
          "oversubscribe",
          "partitionname",
          "proctracktype",
          "selecttype",
          "selecttypeparameters",
          "shared",
          "taskplugin",
          "type",
          "unkillablesteptimeout");

  private static final Set<String> READ_IN_COMMENTS =
      Set.of("constraindevices", "grestypes", "taskplugin");

  private SameAsWhole() {}

  /** The same settings on the same lines, and the same faults. Returns the excerpt. */
  static String conf(String text) {
    String excerpt = ConfExcerpt.OF_FILE.keep().apply(text, Aliases.NONE);
    assertThat(meaning(excerpt)).as("the excerpt <%s>", excerpt).isEqualTo(meaning(text));
    return excerpt;
  }

  private static List<Object> meaning(String text) {
    ConfText parsed = ConfText.parse(text, "file");
    List<Object> meaning = new ArrayList<>();
    for (ConfText.Statement it : parsed.statements()) {
      meaning.add(
          it.kind() == ConfText.Kind.SETTINGS
              ? List.of(
                  it.settings().get(0).key(),
                  it.settings().stream().filter(setting -> READ.contains(setting.key())).toList())
              : it);
    }
    parsed.comments().stream()
        .filter(comment -> READ_IN_COMMENTS.contains(comment.key()))
        .forEach(comment -> meaning.add("#" + comment.key() + " in " + comment.where()));
    return meaning;
  }

  /** The same records of this job on gpu01. Returns the excerpt. */
  public static String job(String output, String mark, String id) {
    String excerpt = JobRecord.excerpt(mark).keep().apply(output, Aliases.NONE);
    assertThat(JobRecord.parse(excerpt, mark, id, "gpu01"))
        .as("the excerpt <%s>", excerpt)
        .isEqualTo(JobRecord.parse(output, mark, id, "gpu01"));
    return excerpt;
  }
}
