package gpuaudit.scheduler.container;

/**
 * What the program that starts the containers does to their GPUs. Each is asked only if it matters.
 */
public interface NodeAgent {
  /** A container engine, used directly. */
  NodeAgent NONE =
      new NodeAgent() {
        @Override
        public boolean pinsCpus() {
          return false;
        }

        @Override
        public boolean mayHaveDevicePlugin() {
          return false;
        }
      };

  boolean pinsCpus();

  /** False only if NVIDIA's device plugin is known not to serve here. */
  boolean mayHaveDevicePlugin();
}
