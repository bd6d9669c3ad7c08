package gpuaudit.host;

import gpuaudit.model.HostFacts;
import oshi.hardware.HardwareAbstractionLayer;
import oshi.nativefree.SystemInfo;

/** Describes the machine, for the head of a report. No verdict depends on it. */
public final class Machine {
  private Machine() {}

  public static HostFacts brief() {
    return new HostFacts(Self.hostName(), System.getProperty("os.version"), null, null);
  }

  /** Slower, and OSHI sets no deadline of its own, so the caller must. */
  public static HostFacts detailed() {
    SystemInfo system = new SystemInfo();
    HardwareAbstractionLayer hardware = system.getHardware();
    String os =
        system.getOperatingSystem().getFamily()
            + " "
            + system.getOperatingSystem().getVersionInfo().getVersion();
    String model = hardware.getComputerSystem().getModel();
    String memory =
        Math.round(hardware.getMemory().getTotal() / (double) (1 << 30)) + " GiB of memory";
    HostFacts brief = brief();
    return new HostFacts(
        brief.name(), brief.kernel(), os, model.equals("unknown") ? memory : model + ", " + memory);
  }
}
