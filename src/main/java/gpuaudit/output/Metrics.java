package gpuaudit.output;

import java.util.Map;

/** Builds text in Prometheus's exposition format. */
public final class Metrics {
  private final StringBuilder text = new StringBuilder();

  public Metrics gauge(String name, String help, Number value) {
    return gauges(name, help, Map.of("", value));
  }

  public Metrics gauges(String name, String help, Map<String, ? extends Number> samples) {
    return add(name, "gauge", help, samples);
  }

  public Metrics counter(String name, String help, Number value) {
    return counters(name, help, Map.of("", value));
  }

  public Metrics counters(String name, String help, Map<String, ? extends Number> samples) {
    return add(name, "counter", help, samples);
  }

  private Metrics add(
      String name, String type, String help, Map<String, ? extends Number> samples) {
    String metric = "gpu_audit_" + name;
    text.append("# HELP " + metric + " " + help + "\n# TYPE " + metric + " " + type + "\n");
    samples.forEach(
        (labels, value) ->
            text.append(
                metric + (labels.isEmpty() ? "" : "{" + labels + "}") + " " + value + "\n"));
    return this;
  }

  public static String label(String name, Object value) {
    return name
        + "=\""
        + Safe.text(value.toString()).replace("\\", "\\\\").replace("\"", "\\\"")
        + "\"";
  }

  @Override
  public String toString() {
    return text.toString();
  }
}
