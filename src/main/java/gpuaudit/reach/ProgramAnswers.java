package gpuaudit.reach;

import gpuaudit.evidence.Access;
import gpuaudit.evidence.DeviceNode;
import gpuaudit.evidence.Program;
import gpuaudit.reach.bpf.Interpreter;
import gpuaudit.reach.bpf.Undecidable;
import java.util.IdentityHashMap;
import java.util.List;

/**
 * What one device program answers to each way to open each node. This is most of the work of
 * judging, and needs no probe, so a scan does it while the probes wait for the kernel.
 */
public final class ProgramAnswers {
  /** Most nodes get one of these two. */
  private static final List<Answer> ALLOWED = List.of(Answer.ALLOW, Answer.ALLOW, Answer.ALLOW);

  private static final List<Answer> DENIED = List.of(Answer.DENY, Answer.DENY, Answer.DENY);

  private final Program program;

  /** For reading, for writing, and for both. */
  private final IdentityHashMap<DeviceNode, List<Answer>> opens;

  public ProgramAnswers(Program program, List<DeviceNode> nodes) {
    this.program = program;
    opens = new IdentityHashMap<>(nodes.size());
    Interpreter interpreter = interpreter();
    for (DeviceNode node : nodes) {
      Answer read = run(interpreter, node, Access.READ);
      Answer write = run(interpreter, node, Access.WRITE);
      Answer both = run(interpreter, node, Access.READ_WRITE);
      boolean alike = read == write && read == both && read != Answer.UNKNOWN;
      opens.put(
          node, !alike ? List.of(read, write, both) : read == Answer.ALLOW ? ALLOWED : DENIED);
    }
  }

  Answer to(DeviceNode node, Access way) {
    List<Answer> known = way == Access.MKNOD ? null : opens.get(node);
    return known == null
        ? run(interpreter(), node, way)
        : known.get(way == Access.READ ? 0 : way == Access.WRITE ? 1 : 2);
  }

  private Interpreter interpreter() {
    return new Interpreter(program.code(), program.maps());
  }

  private static Answer run(Interpreter interpreter, DeviceNode node, Access way) {
    try {
      return Answer.of(interpreter.allows('c', node.major(), node.minor(), way));
    } catch (Undecidable e) {
      return Answer.UNKNOWN;
    }
  }
}
