package gpuaudit.audit.attribute;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.ExemptAccounts;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.Workload;
import gpuaudit.text.Glob;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Matches processes and containers against what the config exempts. */
record Exemptions(ExemptAccounts exempt) {
  Optional<Classification> of(Workload container) {
    Settings.Exempt listed = exempt.listed();
    if (container.inPod()) {
      return when(
          Glob.any(listed.pods(), container.pod()) || Glob.any(listed.pods(), container.name()),
          Basis.EXEMPT_POD,
          container.name());
    }
    return when(
        Glob.any(listed.containers(), container.name()), Basis.EXEMPT_CONTAINER, container.name());
  }

  Optional<Classification> ofUser(Proc process) {
    return when(
            exempt.uids().contains(process.realUid()),
            Basis.EXEMPT_USER,
            String.valueOf(process.realUid()))
        .or(
            () ->
                exempt.gids().stream()
                    .filter(process.credentials()::inGroup)
                    .min(Comparator.naturalOrder())
                    .map(gid -> Classification.of(Basis.EXEMPT_GROUP, gid.toString())));
  }

  /** A pattern fits only what root has named. Below their own systemd, users choose the names. */
  Optional<Classification> of(CgroupShape shape) {
    List<String> units = exempt.listed().units();
    return shape.levels().stream()
        .filter(
            level ->
                Glob.any(exempt.cgroups(), level)
                    && (shape.isRoots(level) || exempt.cgroups().contains(level)))
        .findFirst()
        .map(level -> Classification.of(Basis.EXEMPT_CGROUP, level))
        .or(
            () ->
                shape.units().stream()
                    .filter(
                        unit -> Glob.any(units, unit) || Glob.any(units, CgroupShape.stem(unit)))
                    .findFirst()
                    .map(unit -> Classification.of(Basis.EXEMPT_UNIT, unit)));
  }

  private static Optional<Classification> when(boolean exempt, Basis basis, String subject) {
    return exempt ? Optional.of(Classification.of(basis, subject)) : Optional.empty();
  }
}
