package gpuaudit.host;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Problem;
import java.io.IOException;
import java.util.Arrays;

/** A bug of ours, which is nothing that the admin could mend on the node. */
public final class InternalFault extends IOException {
  public static final String ADVICE =
      "This is a bug in gpu-audit. Please report it, with this message and the bundle from"
          + " `gpu-audit capture --redact --output node.zip`.";

  public InternalFault(Throwable cause) {
    super(
        "internal error: "
            + cause
            + " at "
            + Arrays.stream(cause.getStackTrace())
                .filter(frame -> frame.getClassName().startsWith("gpuaudit"))
                .findFirst()
                .map(String::valueOf)
                .orElse("an unknown place"),
        cause);
  }

  public Problem problem() {
    return Problem.onNode(Cause.INTERNAL_ERROR, "The audit met an " + getMessage() + ".", ADVICE);
  }
}
