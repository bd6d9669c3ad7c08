package gpuaudit.host.live;

import gpuaudit.host.Auditor;
import gpuaudit.model.evidence.HostFacts;
import oshi.hardware.HardwareAbstractionLayer;
import oshi.nativefree.SystemInfo;
import oshi.util.Constants;

/** Describes the machine, for the head of a report. No verdict depends on it. */
final class Machine {
  private Machine() {}

  /** OSHI sets no deadline of its own, so the caller must. */
  static HostFacts describe(Auditor auditor) {
    SystemInfo system = new SystemInfo();
    HardwareAbstractionLayer hardware = system.getHardware();
    String os =
        system.getOperatingSystem().getFamily()
            + " "
            + system.getOperatingSystem().getVersionInfo().getVersion();
    String model = hardware.getComputerSystem().getModel();
    String memory =
        Math.round(hardware.getMemory().getTotal() / (double) (1 << 30)) + " GiB of memory";

    return new HostFacts(
        auditor.hostName(),
        auditor.kernel(),
        os,
        model.equals(Constants.UNKNOWN) ? memory : model + ", " + memory);
  }
}
