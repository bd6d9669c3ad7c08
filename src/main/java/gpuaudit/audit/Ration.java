package gpuaudit.audit;

import gpuaudit.model.Cgroups;
import gpuaudit.model.Place;
import gpuaudit.model.Problem;
import gpuaudit.model.Words;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Shares a scan's work among the jobs. A job can make cgroups without end, and that may leave it
 * unverified, but no other. So each job's first place comes before any job's second.
 *
 * @param places those to probe, in order
 */
record Ration(List<Place> places, List<Problem> problems) {
  private static final int PLACES_PER_JOB = 1024;
  private static final int CGROUPS_PER_NODE = 16_384;
  private static final int MAX_DEPTH = 32;
  private static final int MAX_PATH = 1024;

  /** Each of {@code groups} is the places of one job, or of one user outside every job. */
  static Ration of(List<List<Place>> groups) {
    List<Place> admitted = new ArrayList<>();
    Set<String> cgroups = new HashSet<>();
    int[] refused = new int[groups.size()];
    int longest = groups.stream().mapToInt(List::size).max().orElse(0);
    for (int turn = 0; turn < Math.min(longest, PLACES_PER_JOB); turn++) {
      for (int i = 0; i < groups.size(); i++) {
        if (turn < groups.get(i).size()) {
          Place place = groups.get(i).get(turn);
          if (isWithinLimits(place) && (turn == 0 || cgroups.size() < CGROUPS_PER_NODE)) {
            admitted.add(place);
            cgroups.addAll(Cgroups.levels(place.where()));
          } else {
            refused[i]++;
          }
        }
      }
    }
    List<Problem> problems = new ArrayList<>();
    for (int i = 0; i < groups.size(); i++) {
      int left = refused[i] + Math.max(0, groups.get(i).size() - PLACES_PER_JOB);
      if (left > 0) {
        problems.add(tooMany(groups.get(i), left));
      }
    }
    return new Ration(admitted, problems);
  }

  private static boolean isWithinLimits(Place place) {
    Cgroups cgroups = place.cgroups();
    return cgroups == null
        || Stream.of(cgroups.v1(), cgroups.v2())
            .allMatch(
                path ->
                    path == null
                        || (path.length() <= MAX_PATH
                            && Words.split(path, '/').size() <= MAX_DEPTH));
  }

  private static Problem tooMany(List<Place> group, int left) {
    String job = group.get(0).job();
    return new Problem(
        "too-many-places",
        job,
        (job == null ? "User " + group.get(0).user() : "Job " + job)
            + " has processes in "
            + Words.count(group.size(), "place")
            + ", and "
            + left
            + " went unprobed: its cgroups are too many, too deep or too long in name.",
        "Ask its owner why it makes such cgroups.");
  }
}
