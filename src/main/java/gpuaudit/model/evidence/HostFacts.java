package gpuaudit.model.evidence;

import org.jspecify.annotations.Nullable;

/** The machine that was audited. Only the name and the kernel are always known. */
public record HostFacts(
    String name, String kernel, @Nullable String os, @Nullable String hardware) {}
