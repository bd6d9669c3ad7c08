package gpuaudit.host;

import gpuaudit.model.evidence.HostFacts;
import gpuaudit.text.HostNames;

/**
 * The process that audits, and where it runs.
 *
 * @param nonce random hexadecimal digits that no job can know
 */
public record Auditor(int pid, boolean root, String hostName, String kernel, String nonce) {
  public String shortHostName() {
    return HostNames.withoutDomain(hostName);
  }

  /** What is known of the host without {@link Host#describe}. */
  public HostFacts hostFacts() {
    return new HostFacts(hostName, kernel, null, null);
  }
}
