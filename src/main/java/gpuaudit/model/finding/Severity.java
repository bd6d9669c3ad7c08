package gpuaudit.model.finding;

import gpuaudit.text.Words;

/** How much a finding matters, declared from most to least. */
public enum Severity {
  CRITICAL(Status.CRITICAL),
  WARNING(Status.WARNING),
  UNKNOWN(Status.UNKNOWN),
  INFO(Status.OK);

  private final Status status;

  Severity(Status status) {
    this.status = status;
  }

  public Status status() {
    return status;
  }

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
