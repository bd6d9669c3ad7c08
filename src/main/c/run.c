// gpu-audit-run JAVA ARG... runs the JVM, and makes UNKNOWN of any end that is no verdict.
//
// A JVM that can't start, or crashes, exits 1, which reads as WARNING. So Main adds VERDICT to its
// own exit codes, and this takes it off again. A shell could not do the job: its background
// commands ignore SIGINT, and outlive a SIGKILL.
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// The launcher gives Main the same number, as gpuaudit.verdict.
enum { VERDICT = 100, UNKNOWN = 3 };

static int unknown(const char *what, const char *why) {
  printf(
      "GPU_AUDIT UNKNOWN: Java %s (%s); check the limits on processes and memory, and the "
      "install\n",
      what, why);
  return UNKNOWN;
}

static void become_java(char **command, pid_t parent, const sigset_t *mask) {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent) {
    sigprocmask(SIG_SETMASK, mask, NULL);
    execv(command[0], command);
  }
  fprintf(stderr, "gpu-audit: %s: %s\n", command[0], strerror(errno));
  _exit(127);
}

// As the first process of a container, this also inherits the orphans.
static bool reap(pid_t java, int *status) {
  for (pid_t ended; (ended = waitpid(-1, status, WNOHANG)) > 0;) {
    if (ended == java) return true;
  }
  return false;
}

// Ends as the signal would have ended us, which is how a shell knows to leave its loop.
static int end_by(int number, const sigset_t *mask) {
  raise(number);
  sigprocmask(SIG_SETMASK, mask, NULL);
  return 128 + number;
}

int main(int argc, char **argv) {
  if (argc < 2) return unknown("could not start", "no command");

  sigset_t awaited, callers, received;
  sigemptyset(&received);
  sigemptyset(&awaited);
  const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) sigaddset(&awaited, numbers[i]);
  signal(SIGCHLD, SIG_DFL);  // if the caller ignores it, there would be no status to read
  sigprocmask(SIG_BLOCK, &awaited, &callers);

  pid_t self = getpid();
  pid_t java = fork();
  if (java < 0) return unknown("could not start", strerror(errno));
  if (java == 0) become_java(argv + 1, self, &callers);

  int status;
  while (!reap(java, &status)) {
    int number = sigwaitinfo(&awaited, NULL);
    if (number > 0 && number != SIGCHLD) {
      sigaddset(&received, number);
      kill(java, number);
    }
  }

  int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  if (code >= VERDICT && code <= VERDICT + UNKNOWN) return code - VERDICT;
  if (code > 128 && sigismember(&received, code - 128) == 1) return end_by(code - 128, &callers);

  char why[32];
  snprintf(why, sizeof why, code > 128 ? "signal %d" : "exit code %d", code % 128);
  return unknown("ended without a verdict", why);
}
