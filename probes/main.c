#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "probe.h"

#define BULK (32 << 10)

int main(int argc, char **argv) {
  // SIGTERM, not SIGKILL: `reach` holds it back until its child has left the job.
  if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0) die("prctl");
  // An answer that is cut short is worth the lines that it has, so each goes out at once.
  // These two wait for no job and no driver, and would wake the reader hundreds of times.
  const char *last = argv[argc - 1];
  bool in_bulk = strcmp(last, "programs") == 0 || strcmp(last, "opens") == 0;
  setvbuf(stdout, in_bulk ? malloc(BULK) : NULL, in_bulk ? _IOFBF : _IOLBF, BULK);

  if (argc > 3 && strcmp(argv[1], "--root") == 0) {
    enter_node(argv[2]);
    argc -= 2, argv += 2;
    if (argc == 3 && strcmp(argv[1], "cat") == 0) return run_cat(argv[2]);
    if (strcmp(argv[1], "exec") == 0 || strcmp(argv[1], "wake") == 0) leave_device_policy();
    if (argc > 2 && strcmp(argv[1], "exec") == 0) return run_exec(argv + 2);
  }
  const char *command = argc == 2 ? argv[1] : "";
  if (strcmp(command, "reach") == 0) {
    take_mark();
    return run_reach();
  }
  if (strcmp(command, "programs") == 0) return run_programs();
  if (strcmp(command, "holders") == 0) return run_holders();
  if (strcmp(command, "read") == 0) return run_read();
  if (strcmp(command, "wake") == 0) return run_wake();
  if (strcmp(command, "opens") == 0) return run_opens();
  fputs(
      "usage: gpu-audit-probe reach|programs|holders|read|wake|opens <REQUEST (gpu-audit runs "
      "this)\n",
      stderr);
  return 2;
}
