package gpuaudit.model.snapshot;

import gpuaudit.model.settings.Settings;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The config's exemptions and the admin who runs the scan, as they apply on this node.
 *
 * @param uids the exempt users that have processes here, or that were looked up by name
 * @param cgroups patterns of paths within a hierarchy
 * @param unknown exempt users and groups that this node does not know
 * @param failure why more users or groups may be exempt than these
 */
public record ExemptAccounts(
    Settings.Exempt listed,
    Set<Long> uids,
    Set<Long> gids,
    List<String> cgroups,
    Set<Long> admins,
    List<String> unknown,
    @Nullable String failure) {}
