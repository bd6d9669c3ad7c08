// `wake`: opens GPUs one after another, and holds them open until it is ended. An open() of an idle
// GPU boots it, and the last close() shuts it down again.
//
// Request:  node    PATH
// Answer:   opened  ERRNO    one line per node, in order
//           stuck   PID      not tried, since an earlier run is still stuck in it
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "probe.h"

int run_wake(void) {
  // A scan takes an old process with the probe's name for a stuck one, and ignores what it holds.
  prctl(PR_SET_NAME, "gpu-audit-wake");
  open_claims("");
  for (char *line; (line = next_line());) {
    if (strcmp(take_word(&line), "node") != 0) bad_request("unknown line");
    const char *path = take_path(&line);
    pid_t stuck = claim(path);
    if (stuck) {
      printf("stuck\t%d\n", stuck);
      return 0;
    }
    int error = open(path, O_RDWR | O_NOCTTY) < 0 ? errno : 0;
    end_claim(path);
    printf("opened\t%d\n", error);
  }
  for (;;) pause();
}
