package gpuaudit.model.report;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What an unattended audit knows beyond its own moment. It names nobody.
 *
 * @param historyOk false while audits can't be written to the history
 * @param lastCritical the latest critical finding that {@code watch} saw begin, whether or not it
 *     stands
 */
public record Upkeep(boolean historyOk, Upkeep.@Nullable Critical lastCritical) {
  /** The start of a critical finding. */
  public record Critical(Instant began, String rule, String cause) {
    /** Twice the time that Nagios usually leaves between two polls. */
    private static final Duration LINGERS = Duration.ofMinutes(10);

    public boolean isRecentAt(Instant now) {
      return Duration.between(began, now).abs().compareTo(LINGERS) < 0;
    }
  }
}
