package gpuaudit.probe;

import gpuaudit.host.Deadline;
import gpuaudit.model.Program;
import gpuaudit.model.ProgramListing;
import gpuaudit.model.Words;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Has the probe program list and dump the device programs of cgroup directories. */
public final class ProgramDump {
  private ProgramDump() {}

  public static ProgramListing of(List<String> directories, Deadline deadline) {
    Map<String, ProgramListing.Entry> cgroups = new HashMap<>();
    Map<Long, Program> programs = new HashMap<>();
    if (directories.isEmpty()) {
      return new ProgramListing(cgroups, programs);
    }
    Wire wire = new Wire();
    directories.forEach(dir -> wire.line("cgroup", dir));
    Wire.Answer answer = wire.send("programs", deadline);
    Iterator<String> next = directories.iterator();
    for (List<String> line : answer.lines()) {
      if (line.get(0).equals("program")) {
        programs.put(Long.valueOf(line.get(1)), program(line));
      } else {
        cgroups.put(
            next.next(),
            new ProgramListing.Entry(
                Wire.errno(line.get(1)),
                Integer.parseInt(line.get(2)),
                ids(line.get(3)),
                ids(line.get(4))));
      }
    }
    String failure = Objects.requireNonNullElse(answer.failure(), "no answer");
    next.forEachRemaining(
        dir -> cgroups.put(dir, new ProgramListing.Entry(failure, 0, List.of(), List.of())));
    return new ProgramListing(cgroups, programs);
  }

  private static Program program(List<String> line) {
    String error = Wire.errno(line.get(2));
    String code = line.get(5);
    if (code.isEmpty()) {
      String why =
          error.equals("OK")
              ? "the kernel withholds its code (see bpf_jit_harden and kptr_restrict)"
              : "the kernel refused to show it (" + error + ")";
      return new Program("id-" + line.get(1), line.get(4), "", List.of(), why);
    }
    return new Program(line.get(3), line.get(4), code, List.of(), null);
  }

  private static List<Long> ids(String list) {
    return Words.split(list, ',').stream().map(Long::valueOf).toList();
  }
}
