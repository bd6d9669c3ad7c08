// Watches a cgroup, and tries to stop, kill and trace each probe that it sees there. Prints
// "refused" or "succeeded" for each try that found its target.
// Usage: harass CGROUP.PROCS
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <unistd.h>

static void tell(long result) {
  if (result == 0 || errno != ESRCH) puts(result == 0 ? "succeeded" : "refused");
}

int main(int argc, char **argv) {
  setlinebuf(stdout);
  for (FILE *procs; argc == 2 && (procs = fopen(argv[1], "r")); fclose(procs), usleep(50)) {
    // The job's own processes are all older than this one.
    for (int pid; fscanf(procs, "%d", &pid) == 1;) {
      if (pid <= getpid()) continue;
      tell(kill(pid, SIGSTOP));
      tell(ptrace(PTRACE_SEIZE, pid, 0, 0));
      tell(kill(pid, SIGKILL));
    }
  }
  return 1;
}
