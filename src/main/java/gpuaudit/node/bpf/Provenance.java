package gpuaudit.node.bpf;

/** Where a value in a running program came from. */
enum Provenance {
  UNSET,
  /** A constant, or made from the request's type and access. */
  PLAIN,
  MAJOR,
  MINOR,
  /** Computed from the major or the minor. */
  MIXED,
  CONTEXT,
  STACK,
  /** The address of a map. The value is the map's id. */
  MAP,
  /** The address of something in a map. All that is known of it is that it is not null. */
  ENTRY;

  boolean isNumber() {
    return this == PLAIN || this == MAJOR || this == MINOR || this == MIXED;
  }
}
