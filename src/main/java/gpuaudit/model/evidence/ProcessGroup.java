package gpuaudit.model.evidence;

import java.util.List;

/** Processes of one user and cgroup that are classified alike. */
public record ProcessGroup(
    Classification classification, String user, String cgroup, List<Integer> pids) {}
