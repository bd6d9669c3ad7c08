// repeat-open ROUNDS PAUSE_MICROSECONDS PATH... opens each path in each round, and prints the
// nanoseconds that one open and its close took.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (argc < 4) return 2;
  long rounds = atol(argv[1]);
  long pause = atol(argv[2]);
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (long round = 0; round < rounds; round++) {
    for (int i = 3; i < argc; i++) {
      int file = open(argv[i], O_RDONLY);
      if (file >= 0) close(file);
    }
    if (pause > 0) usleep((useconds_t)pause);
  }
  clock_gettime(CLOCK_MONOTONIC, &end);
  double nanos = (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
  printf("%.1f\n", nanos / (double)rounds / (argc - 3));
  return 0;
}
