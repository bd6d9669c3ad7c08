package gpuaudit.snapshot;

import java.util.List;
import java.util.Set;

/**
 * The config's exemptions and the admin who runs the scan, as ids on this node.
 *
 * @param unknown exempt users and groups that this node does not know
 */
public record Staff(
    Set<Long> uids, Set<Long> gids, List<String> cgroups, Set<Long> admins, List<String> unknown) {}
