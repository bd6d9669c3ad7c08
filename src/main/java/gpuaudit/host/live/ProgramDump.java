package gpuaudit.host.live;

import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.Program;
import gpuaudit.model.snapshot.ProgramListing;
import gpuaudit.text.Words;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Has the probe program list and dump the device programs of cgroup directories. */
final class ProgramDump {
  private ProgramDump() {}

  static ProgramListing of(Root root, List<String> directories, Deadline deadline) {
    if (directories.isEmpty()) {
      return new ProgramListing(Map.of(), Map.of());
    }
    Wire wire = new Wire();
    directories.forEach(dir -> wire.line("cgroup", dir));
    return parse(directories, wire.send(root, "programs", deadline));
  }

  static ProgramListing parse(List<String> directories, Wire.Response whole) {
    Wire.Response answer = whole.upToFirstNot(ProgramDump::isWellFormed);
    Map<String, ProgramListing.Entry> cgroups = new HashMap<>();
    Map<Long, Program> programs = new HashMap<>();
    Map<String, String> codeByTag = new HashMap<>();
    Map<String, Map<String, List<String>>> maps = new HashMap<>();
    Iterator<String> next = directories.iterator();
    for (List<String> line : answer.lines()) {
      if (line.get(0).equals("program")) {
        programs.put(Long.valueOf(line.get(1)), program(line, codeByTag, maps.get(line.get(1))));
      } else if (line.get(0).equals("map")) {
        Map<String, List<String>> its = maps.computeIfAbsent(line.get(1), id -> new TreeMap<>());
        if (!line.get(3).equals("?")) {
          its.put(line.get(2), Words.split(line.get(3), ',').stream().sorted().toList());
        }
      } else if (next.hasNext()) {
        Errno errno = Wire.errno(line.get(1));
        ProgramListing.Entry entry =
            new ProgramListing.Entry(
                errno.equals(Errno.OK) ? null : errno.name(),
                Integer.parseInt(line.get(2)),
                ids(line.get(3)),
                ids(line.get(4)));
        boolean dumped =
            programs.keySet().containsAll(entry.attached())
                && programs.keySet().containsAll(entry.effective());
        cgroups.put(
            next.next(), dumped ? entry : ProgramListing.Entry.failed("a program was not dumped"));
      }
    }
    String failure = Objects.requireNonNullElse(answer.failure(), "no answer");
    next.forEachRemaining(dir -> cgroups.put(dir, ProgramListing.Entry.failed(failure)));
    return new ProgramListing(cgroups, programs);
  }

  private static boolean isWellFormed(List<String> line) {
    if (line.get(0).equals("map")) {
      return line.size() == 4;
    }
    if (line.get(0).equals("program")) {
      return line.size() == 6
          && Wire.isNumber(line.get(1))
          && (line.get(5).equals("=") || isCode(line.get(5)));
    }
    return line.get(0).equals("cgroup")
        && line.size() == 5
        && Wire.isNumber(line.get(2))
        && Words.split(line.get(3) + "," + line.get(4), ',').stream().allMatch(Wire::isNumber);
  }

  private static boolean isCode(String hex) {
    return Wire.isHex(hex) && hex.length() % 16 == 0;
  }

  private static Program program(
      List<String> line, Map<String, String> codeByTag, @Nullable Map<String, List<String>> maps) {
    Errno error = Wire.errno(line.get(2));
    String tag = line.get(3);
    String code = line.get(5).equals("=") ? codeByTag.getOrDefault(tag, "") : line.get(5);
    if (code.isEmpty()) {
      String why =
          error.equals(Errno.OK)
              ? "the kernel withholds its code (see bpf_jit_harden and kptr_restrict)"
              : "the kernel refused to show it (" + error + ")";
      return new Program("id-" + line.get(1), line.get(4), "", List.of(), why);
    }
    if (maps != null) {
      return new Program(tag + "-" + line.get(1), line.get(4), code, List.of(), null, maps);
    }
    codeByTag.put(tag, code);
    return new Program(tag, line.get(4), code, List.of(), null);
  }

  private static List<Long> ids(String list) {
    return Words.split(list, ',').stream().map(Long::valueOf).toList();
  }
}
