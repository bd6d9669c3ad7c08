package gpuaudit.node.bpf;

import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Program;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;

/**
 * What one device program answers to each way to open each node. This is much of the work of
 * judging, and needs no probe, so a scan does it while the probes wait for the kernel.
 */
public final class ProgramAnswers {
  private static final Optional<Boolean> ALLOWED = Optional.of(true);
  private static final Optional<Boolean> DENIED = Optional.of(false);

  private record ByMode(Optional<Boolean> read, Optional<Boolean> write, Optional<Boolean> both) {}

  private final Program program;
  private final IdentityHashMap<DeviceNode, ByMode> byNode;

  public ProgramAnswers(Program program, List<DeviceNode> nodes) {
    this.program = program;
    byNode = new IdentityHashMap<>(nodes.size());
    Interpreter interpreter = interpreter();
    for (DeviceNode node : nodes) {
      byNode.put(
          node,
          new ByMode(
              run(interpreter, node, Access.READ),
              run(interpreter, node, Access.WRITE),
              run(interpreter, node, Access.READ_WRITE)));
    }
  }

  /** Nothing if that is undecidable. For any other node or access, the program is run anew. */
  public Optional<Boolean> allows(DeviceNode node, Access way) {
    ByMode opens = byNode.get(node);
    if (opens == null || way == Access.MKNOD) {
      return run(interpreter(), node, way);
    }
    return way == Access.READ ? opens.read : way == Access.WRITE ? opens.write : opens.both;
  }

  private Interpreter interpreter() {
    return new Interpreter(program.code(), program.maps());
  }

  private static Optional<Boolean> run(Interpreter interpreter, DeviceNode node, Access way) {
    try {
      return interpreter.allows('c', node.major(), node.minor(), way) ? ALLOWED : DENIED;
    } catch (Undecidable e) {
      return Optional.empty();
    }
  }
}
