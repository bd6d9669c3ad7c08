package gpuaudit.model.evidence;

import org.jspecify.annotations.Nullable;

/**
 * The person or job behind a process that runs as root or under a service account.
 *
 * @param how completes "It ..."
 * @param vouched the config exempts that person
 */
public record Trace(String user, @Nullable JobId job, String how, boolean vouched) {}
