package gpuaudit.findings;

import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.Holder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Who has to do with one GPU: the answer to "someone is on my GPU".
 *
 * @param jobsOwnNumber what the job that was asked about calls it
 * @param couldOpen who else a new open() would admit
 * @param unverified for whom that could not be established
 */
public record GpuUse(
    Gpu gpu,
    @Nullable Integer jobsOwnNumber,
    List<String> givenTo,
    List<Holder> holders,
    List<String> couldOpen,
    List<String> unverified) {}
