package gpuaudit.scheduler.kubernetes.control;

/**
 * One way in which a node offers GPUs to pods.
 *
 * @param name a device plugin's resource, or a DRA device class
 * @param count how many pods can have one each
 */
public record Offer(String name, boolean byClaim, int count) {}
