package gpuaudit.node.bpf;

import java.util.Arrays;

/**
 * The tests of the minor that a program opens with, for one type, access and major. Slurm's has one
 * for each device, so a run that made them one by one would take time in the square of their
 * number.
 */
final class MinorTests {
  private long[] minors = new long[8];
  private int[] places = new int[8];
  private int count;
  private int end;
  private long nextMajor;

  /** The next test that a minor meets, if it has matched none so far. */
  void add(long minor, int at) {
    if (count == minors.length) {
      minors = Arrays.copyOf(minors, 2 * count);
      places = Arrays.copyOf(places, 2 * count);
    }
    minors[count] = minor;
    places[count++] = at;
  }

  /** Says where a minor that matches none goes on, and up to which major all this holds. */
  void finish(int at, long boundary) {
    end = at;
    nextMajor = boundary;
  }

  /** The first test that this minor matches, or else the instruction after them all. */
  int landingOf(long minor) {
    for (int i = 0; i < count; i++) {
      if (minors[i] == minor) {
        return places[i];
      }
    }
    return end;
  }

  /** The lowest higher minor that is tested for. */
  long nextAfter(long minor) {
    long next = Long.MAX_VALUE;
    for (int i = 0; i < count; i++) {
      next = minors[i] > minor && minors[i] < next ? minors[i] : next;
    }
    return next;
  }

  long nextMajor() {
    return nextMajor;
  }

  int count() {
    return count;
  }
}
