package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Why a finding or a diagnosis is there. The constants are the catalogue that waivers and
 * docs/rules.md are checked against. It is no enum, since a report from a later release may have
 * other causes and must still open.
 */
public record Cause(String id) {
  /** Causes that go with the same rules. */
  public enum Group {
    /** Why a job can open, or could open, a GPU that it was not given. */
    LEAK,
    MIG_ADMIN,
    SHARING,
    /** Why a job holds a GPU that it can no longer open. */
    DESCRIPTOR,
    /** How a process came to be outside every job. */
    ORIGIN,
    /** Whose a process is that is otherwise not judged. */
    TRACE,
    /** What a process runs in that is presumed to be the site's. */
    PRESUMPTION,
    /** Why a job is refused its own GPU. */
    REFUSAL,
    RESET,
    MISMATCH,
    COUNT,
    SIDE_DOOR,
    /** Why something could not be established. */
    DOUBT,
    /** Why a case of the acceptance test did not pass. No finding has these. */
    TEST_CASE,
    /** Names a diagnosis that only adds to the fix of another. No finding has these. */
    HINT
  }

  private static final Map<Cause, Group> CATALOGUE = new LinkedHashMap<>();

  public static final Cause NO_POLICY = known(Group.LEAK, "no-policy");
  public static final Cause PARTIAL_POLICY = known(Group.LEAK, "partial-policy");
  public static final Cause POLICY_NOT_APPLIED = known(Group.LEAK, "policy-not-applied");
  public static final Cause LEFT_JOB_CGROUP = known(Group.LEAK, "left-job-cgroup");
  public static final Cause JOB_PREDATES_CONFIG = known(Group.LEAK, "job-predates-config");
  public static final Cause JOB_PREDATES_NODES = known(Group.LEAK, "job-predates-nodes");
  public static final Cause STALE_DEVICE_NODE = known(Group.LEAK, "stale-device-node");
  public static final Cause DRM_CARD_OPEN = known(Group.LEAK, "drm-card-open");
  public static final Cause SLURM_TASK_CGROUP_OFF = known(Group.LEAK, "slurm-task-cgroup-off");
  public static final Cause SLURM_CGROUP_DISABLED = known(Group.LEAK, "slurm-cgroup-disabled");
  public static final Cause SLURM_CONSTRAIN_DEVICES_OFF =
      known(Group.LEAK, "slurm-constrain-devices-off");
  public static final Cause SLURM_GRES_INCOMPLETE = known(Group.LEAK, "slurm-gres-incomplete");
  public static final Cause SLURM_CONFIG_NOT_LOADED = known(Group.LEAK, "slurm-config-not-loaded");
  public static final Cause HTCONDOR_HIDING_OFF = known(Group.LEAK, "htcondor-hiding-off");
  public static final Cause HTCONDOR_CGROUPS_OFF = known(Group.LEAK, "htcondor-cgroups-off");
  public static final Cause HTCONDOR_MIG_NOT_HIDDEN = known(Group.LEAK, "htcondor-mig-not-hidden");
  public static final Cause HTCONDOR_VENDOR_NOT_HIDDEN =
      known(Group.LEAK, "htcondor-vendor-not-hidden");
  public static final Cause GRIDENGINE_NO_ISOLATION = known(Group.LEAK, "gridengine-no-isolation");
  public static final Cause GRIDENGINE_NODES_OPEN = known(Group.LEAK, "gridengine-nodes-open");
  public static final Cause PBS_DEVICES_OFF = known(Group.LEAK, "pbs-devices-off");
  public static final Cause PBS_ALLOW_LIST_OPEN = known(Group.LEAK, "pbs-allow-list-open");
  public static final Cause OAR_DEVICES_OFF = known(Group.LEAK, "oar-devices-off");
  public static final Cause OAR_NO_GPUDEVICE = known(Group.LEAK, "oar-no-gpudevice");
  public static final Cause CONTAINER_PRIVILEGED = known(Group.LEAK, "container-privileged");
  public static final Cause CONTAINER_DEVICE_RULE = known(Group.LEAK, "container-device-rule");
  public static final Cause CONTAINER_OUTSIDE_CGROUP =
      known(Group.LEAK, "container-outside-cgroup");
  public static final Cause POD_OUTLIVED_ALLOCATION = known(Group.LEAK, "pod-outlived-allocation");
  public static final Cause ENGINE_SOCKET_OPEN = known(Group.LEAK, "engine-socket-open");
  public static final Cause VISIBLE_DEVICES_VARIABLE =
      known(Group.LEAK, "visible-devices-variable");
  public static final Cause VISIBLE_DEVICES_MOUNT = known(Group.LEAK, "visible-devices-mount");
  public static final Cause CONTAINER_SYS_ADMIN = known(Group.LEAK, "container-sys-admin");
  public static final Cause PASSED_NOT_GRANTED = known(Group.LEAK, "passed-not-granted");

  public static final Cause MIG_CONFIG_OPEN = known(Group.MIG_ADMIN, "mig-config-open");

  public static final Cause DOUBLE_ALLOCATION = known(Group.SHARING, "double-allocation");

  public static final Cause OPENED_BEFORE_POLICY = known(Group.DESCRIPTOR, "opened-before-policy");

  public static final Cause SSH_NOT_ADOPTED = known(Group.ORIGIN, "ssh-not-adopted");
  public static final Cause USER_SYSTEMD = known(Group.ORIGIN, "user-systemd");
  public static final Cause LEFT_OVER = known(Group.ORIGIN, "left-over");
  public static final Cause CRON = known(Group.ORIGIN, "cron");
  public static final Cause CONTAINER = known(Group.ORIGIN, "container");
  public static final Cause SYSTEM_SERVICE = known(Group.ORIGIN, "system-service");
  public static final Cause UNKNOWN_ORIGIN = known(Group.ORIGIN, "unknown-origin");

  public static final Cause STARTED_BY_USER = known(Group.TRACE, "started-by-user");
  public static final Cause STARTED_BY_JOB = known(Group.TRACE, "started-by-job");
  public static final Cause STARTING_OR_ENDING = known(Group.TRACE, "starting-or-ending");

  public static final Cause SITE_SERVICE = known(Group.PRESUMPTION, "site-service");
  public static final Cause SITE_CONTAINER = known(Group.PRESUMPTION, "site-container");
  public static final Cause SITE_POD = known(Group.PRESUMPTION, "site-pod");

  public static final Cause POLICY_DENIES = known(Group.REFUSAL, "policy-denies");
  public static final Cause FILE_MODE_DENIES = known(Group.REFUSAL, "file-mode-denies");
  public static final Cause DEVICE_NODE_MISSING = known(Group.REFUSAL, "device-node-missing");
  public static final Cause HTCONDOR_NO_GPU_ADS = known(Group.REFUSAL, "htcondor-no-gpu-ads");
  public static final Cause SLURM_MIG_SHARDS = known(Group.REFUSAL, "slurm-mig-shards");
  public static final Cause CDI_SPEC_STALE = known(Group.REFUSAL, "cdi-spec-stale");
  public static final Cause TOOLKIT_NO_CGROUPS = known(Group.REFUSAL, "toolkit-no-cgroups");
  public static final Cause CPU_MANAGER_STATIC = known(Group.REFUSAL, "cpu-manager-static");
  public static final Cause NOT_INJECTED = known(Group.REFUSAL, "not-injected");
  public static final Cause RUNTIME_CLASS_MISSING = known(Group.REFUSAL, "runtime-class-missing");
  public static final Cause NO_MIG_INSTANCE = known(Group.REFUSAL, "no-mig-instance");
  public static final Cause UNIT_DENIES = known(Group.REFUSAL, "unit-denies");
  public static final Cause NODE_NOT_IN_DEV = known(Group.REFUSAL, "node-not-in-dev");
  public static final Cause NODE_STALE = known(Group.REFUSAL, "node-stale");
  public static final Cause OLD_MAJOR_ALLOWED = known(Group.REFUSAL, "old-major-allowed");
  public static final Cause LOST_ON_DAEMON_RELOAD = known(Group.REFUSAL, "lost-on-daemon-reload");

  public static final Cause MODIFY_DEVICE_FILES = known(Group.RESET, "modify-device-files");

  public static final Cause KERNEL_ALLOWS = known(Group.MISMATCH, "kernel-allows");
  public static final Cause KERNEL_DENIES = known(Group.MISMATCH, "kernel-denies");

  public static final Cause GPUS_DIFFER = known(Group.COUNT, "gpus-differ");
  public static final Cause MIG_DIFFERS = known(Group.COUNT, "mig-differs");

  public static final Cause DRM_NODE_OPEN = known(Group.SIDE_DOOR, "drm-node-open");
  public static final Cause MPS_PIPES_OPEN = known(Group.SIDE_DOOR, "mps-pipes-open");
  public static final Cause IMEX_CHANNEL_SHARED = known(Group.SIDE_DOOR, "imex-channel-shared");

  public static final Cause NOT_ROOT = known(Group.DOUBT, "not-root");
  public static final Cause SCAN_FAILED = known(Group.DOUBT, "scan-failed");
  public static final Cause INTERNAL_ERROR = known(Group.DOUBT, "internal-error");
  public static final Cause PARTIAL_VIEW = known(Group.DOUBT, "partial-view");
  public static final Cause SCHEDULER_MISSING = known(Group.DOUBT, "scheduler-missing");
  public static final Cause UNATTRIBUTED = known(Group.DOUBT, "unattributed");
  public static final Cause ACCOUNT_UNKNOWN = known(Group.DOUBT, "account-unknown");
  public static final Cause ALLOCATION_IN_DOUBT = known(Group.DOUBT, "allocation-in-doubt");
  public static final Cause BAD_CONFIG = known(Group.DOUBT, "bad-config");
  public static final Cause NO_GPU = known(Group.DOUBT, "no-gpu");
  public static final Cause GPU_UNAVAILABLE = known(Group.DOUBT, "gpu-unavailable");
  public static final Cause NOT_AUDITED = known(Group.DOUBT, "not-audited");
  public static final Cause NO_SCHEDULER = known(Group.DOUBT, "no-scheduler");
  public static final Cause NOTHING_ALLOCATES = known(Group.DOUBT, "nothing-allocates");
  public static final Cause SCHEDULER_FAILED = known(Group.DOUBT, "scheduler-failed");
  public static final Cause ALLOCATION_UNKNOWN = known(Group.DOUBT, "allocation-unknown");
  public static final Cause CONFIG_NOT_UNDERSTOOD = known(Group.DOUBT, "config-not-understood");
  public static final Cause BAD_RECORD = known(Group.DOUBT, "bad-record");
  public static final Cause PROBE_LOST = known(Group.DOUBT, "probe-lost");
  public static final Cause REACH_UNKNOWN = known(Group.DOUBT, "reach-unknown");
  public static final Cause HOLDERS_UNKNOWN = known(Group.DOUBT, "holders-unknown");
  public static final Cause USE_UNKNOWN = known(Group.DOUBT, "use-unknown");
  public static final Cause TOO_MANY_PLACES = known(Group.DOUBT, "too-many-places");
  public static final Cause TOO_MANY_PROCESSES = known(Group.DOUBT, "too-many-processes");
  public static final Cause CHANGED_BETWEEN_LOOKS = known(Group.DOUBT, "changed-between-looks");
  public static final Cause NOT_CONFIRMED = known(Group.DOUBT, "not-confirmed");
  public static final Cause STATE_UNKNOWN = known(Group.DOUBT, "state-unknown");
  public static final Cause NOT_FOUND = known(Group.DOUBT, "not-found");
  public static final Cause STALE_REPORT = known(Group.DOUBT, "stale-report");
  public static final Cause BAD_REPORT = known(Group.DOUBT, "bad-report");
  public static final Cause ALREADY_RUNNING = known(Group.DOUBT, "already-running");
  public static final Cause NOT_WRITTEN = known(Group.DOUBT, "not-written");
  public static final Cause UNREACHABLE = known(Group.DOUBT, "unreachable");
  public static final Cause TIMED_OUT = known(Group.DOUBT, "timed-out");
  public static final Cause NODE_UNAVAILABLE = known(Group.DOUBT, "node-unavailable");
  public static final Cause ACCEPT_FAILED = known(Group.DOUBT, "accept-failed");

  public static final Cause NOT_APPLICABLE = known(Group.TEST_CASE, "not-applicable");
  public static final Cause REFUSED = known(Group.TEST_CASE, "refused");
  public static final Cause SUBMIT_FAILED = known(Group.TEST_CASE, "submit-failed");
  public static final Cause PENDING = known(Group.TEST_CASE, "pending");
  public static final Cause CANARY_ENDED = known(Group.TEST_CASE, "canary-ended");
  public static final Cause CANARY_SILENT = known(Group.TEST_CASE, "canary-silent");
  public static final Cause CANARY_DISAGREES = known(Group.TEST_CASE, "canary-disagrees");
  public static final Cause DRIVER_REFUSES = known(Group.TEST_CASE, "driver-refuses");
  public static final Cause NOT_RUN = known(Group.TEST_CASE, "not-run");
  public static final Cause JOB_NOT_SEEN = known(Group.TEST_CASE, "job-not-seen");
  public static final Cause ALLOCATION_SHORT = known(Group.TEST_CASE, "allocation-short");
  public static final Cause STEP_NOT_NARROWED = known(Group.TEST_CASE, "step-not-narrowed");
  public static final Cause WAY_LEAKS = known(Group.TEST_CASE, "way-leaks");
  public static final Cause WAY_LOCKED_OUT = known(Group.TEST_CASE, "way-locked-out");
  public static final Cause WAY_NOT_TAKEN = known(Group.TEST_CASE, "way-not-taken");
  public static final Cause NEVER_ALLOCATED = known(Group.TEST_CASE, "never-allocated");
  public static final Cause STILL_ENDING = known(Group.TEST_CASE, "still-ending");

  public static final Cause SLURM_KNOWN_BUG = known(Group.HINT, "slurm-known-bug");
  public static final Cause SLURM_RESTART_NEEDED = known(Group.HINT, "slurm-restart-needed");
  public static final Cause EXEMPTION = known(Group.HINT, "exemption");
  public static final Cause GRIDENGINE_PROLOG = known(Group.HINT, "gridengine-prolog");

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  public Cause {}

  private static Cause known(Group group, String id) {
    Cause cause = new Cause(id);
    CATALOGUE.put(cause, group);
    return cause;
  }

  /** Whether it says that a policy which denies some GPUs does not know of others. */
  public boolean leavesGpusOut() {
    return equals(PARTIAL_POLICY) || equals(SLURM_GRES_INCOMPLETE);
  }

  /** The causes that this release has in these groups. */
  public static List<Cause> in(Collection<Group> groups) {
    return CATALOGUE.keySet().stream()
        .filter(cause -> groups.contains(CATALOGUE.get(cause)))
        .toList();
  }

  @JsonValue
  @Override
  public String toString() {
    return id;
  }
}
