package gpuaudit.node.cgroup;

import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.DeviceRule;
import gpuaudit.model.evidence.Policy;
import gpuaudit.model.evidence.Program;
import gpuaudit.model.snapshot.CgroupMounts;
import gpuaudit.model.snapshot.ProgramListing;
import gpuaudit.model.snapshot.RawPath;
import gpuaudit.node.bpf.Decompiler;
import gpuaudit.node.bpf.Undecidable;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads the device policies over a set of cgroups, level by level. */
public final class PolicyReader {
  private static final String ELSEWHERE = "(a level that is not visible here)";
  private static final List<String> FLAGS = List.of("none", "override", "multi");

  private final Host host;
  private final CgroupMounts mounts;
  private final ProgramListing listing;
  private final Map<String, List<DeviceRule>> devicesLists = new HashMap<>();
  private final Map<String, Program> programs = new LinkedHashMap<>();

  /** Dumps the programs over {@code all} at once. */
  public PolicyReader(Host host, CgroupMounts mounts, Collection<Cgroups> all, Deadline deadline) {
    this.host = host;
    this.mounts = mounts;
    listing =
        host.programs(
            all.stream()
                .flatMap(cgroups -> Stream.ofNullable(cgroups.v2()))
                .flatMap(path -> Cgroups.levels(path).stream())
                .distinct()
                .flatMap(level -> mounts.directory(2, level).stream())
                .toList(),
            deadline);
  }

  public List<Policy> policiesOf(Cgroups cgroups) {
    List<Policy> policies = new ArrayList<>();
    for (int version = 1; version <= 2; version++) {
      String path = cgroups.in(version);
      if (path == null) {
        continue;
      }
      try {
        String dir =
            mounts
                .directory(version, path)
                .orElseThrow(() -> new IOException("it is not mounted here"));
        policies.add(
            new Policy(version, path, version == 1 ? v1Levels(path) : v2Levels(path, dir), null));
      } catch (IOException e) {
        policies.add(Policy.unreadable(version, path, Errors.reason(e)));
      }
    }
    return List.copyOf(policies);
  }

  /** Each distinct program in the policies returned so far. */
  public List<Program> programs() {
    return List.copyOf(programs.values());
  }

  public List<Program> programsWithRules(Deadline deadline) {
    return programs.values().stream().map(program -> decoded(program, deadline)).toList();
  }

  /** A program without rules can still be run, so no verdict depends on this. */
  private static Program decoded(Program program, Deadline deadline) {
    if (program.problem() != null) {
      return program;
    }
    List<DeviceRule> rules = List.of();
    String problem = "there was no time to turn it into rules";
    try {
      if (!deadline.passed()) {
        rules = Decompiler.rules(program.code(), program.maps());
        problem = null;
      }
    } catch (Undecidable e) {
      problem = Errors.reason(e);
    }
    return new Program(
        program.key(), program.name(), program.code(), rules, problem, program.maps());
  }

  private List<Policy.Level> v1Levels(String path) throws IOException {
    List<Policy.Level> levels = new ArrayList<>();
    for (String level : Cgroups.levels(path)) {
      Optional<String> dir = mounts.directory(1, level);
      if (dir.isPresent()) {
        levels.add(new Policy.Level(level, devicesList(dir.get()), List.of()));
      }
    }
    return levels;
  }

  private List<DeviceRule> devicesList(String dir) throws IOException {
    List<DeviceRule> rules = devicesLists.get(dir);
    if (rules == null) {
      Path file = RawPath.toPath(dir + "/devices.list");
      try {
        rules =
            Words.split(host.text(file, Excerpt.WHOLE), '\n').stream()
                .map(DeviceRule::parse)
                .toList();
      } catch (IllegalArgumentException e) {
        throw new IOException(file + ": " + e.getMessage(), e);
      }
      devicesLists.put(dir, rules);
    }
    return rules;
  }

  private List<Policy.Level> v2Levels(String path, String dir) throws IOException {
    ProgramListing.Entry own = Objects.requireNonNull(listing.cgroups().get(dir));
    if (own.failure() != null) {
      throw new IOException("its programs could not be listed (" + own.failure() + ")");
    }
    List<Long> unplaced = new ArrayList<>(own.effective());
    Deque<Policy.Level> levels = new ArrayDeque<>();
    List<String> upwards = new ArrayList<>(Cgroups.levels(path));
    Collections.reverse(upwards);
    for (String level : upwards) {
      ProgramListing.Entry entry =
          mounts.directory(2, level).map(listing.cgroups()::get).orElse(null);
      if (entry != null) {
        String flags = FLAGS.get(Math.min(entry.flags() & 3, 2));
        levels.addFirst(
            new Policy.Level(
                level,
                List.of(),
                entry.attached().stream()
                    .map(id -> attachment(id, flags, unplaced.remove(id)))
                    .toList()));
      }
    }
    if (!unplaced.isEmpty()) {
      levels.addFirst(
          new Policy.Level(
              ELSEWHERE,
              List.of(),
              unplaced.stream().map(id -> attachment(id, "unknown", true)).toList()));
    }
    return List.copyOf(levels);
  }

  private Policy.Attachment attachment(Long id, String flags, boolean effective) {
    Program program = Objects.requireNonNull(listing.programs().get(id));
    programs.putIfAbsent(program.key(), program);
    return new Policy.Attachment(id, program.key(), flags, effective);
  }
}
