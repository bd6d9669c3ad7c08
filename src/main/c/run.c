// gpu-audit-run COMMAND JAVA ARG... runs the JVM, and makes UNKNOWN of any end that is no verdict.
//
// A JVM that can't start, or crashes, exits 1, which reads as WARNING. So Main adds VERDICT to its
// own exit codes, and this takes it off again. A shell could not do the job: its background
// commands ignore SIGINT, and outlive a SIGKILL.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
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

// A failing JVM complains on standard output, where a plugin's first line must be its own. So a
// check's output is held back until its end. -1 where no file can hold it.
static int make_held_output(void) {
  struct rlimit size;
  if (getrlimit(RLIMIT_FSIZE, &size) != 0 || size.rlim_cur != RLIM_INFINITY) return -1;
  return memfd_create("output", MFD_CLOEXEC);
}

static bool release(int held, FILE *to) {
  if (held < 0) return true;
  char part[8192];
  off_t at = 0;
  for (ssize_t length; (length = pread(held, part, sizeof part, at)) > 0; at += length) {
    if (fwrite(part, 1, (size_t)length, to) != (size_t)length) return false;
  }
  return fflush(to) == 0;
}

static void become_java(char **command, int held, pid_t parent, const sigset_t *mask) {
  if (held >= 0) dup2(held, STDOUT_FILENO);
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
  if (argc < 3) return unknown("could not start", "no command");

  sigset_t awaited, callers, received;
  sigemptyset(&received);
  sigemptyset(&awaited);
  const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) sigaddset(&awaited, numbers[i]);
  signal(SIGCHLD, SIG_DFL);  // if the caller ignores it, there would be no status to read
  sigprocmask(SIG_BLOCK, &awaited, &callers);

  bool open = fcntl(STDOUT_FILENO, F_GETFD) >= 0;  // or else the held output would take its number
  int held = open && strcmp(argv[1], "check") == 0 ? make_held_output() : -1;
  pid_t self = getpid();
  pid_t java = fork();
  if (java < 0) return unknown("could not start", strerror(errno));
  if (java == 0) become_java(argv + 2, held, self, &callers);
  signal(SIGPIPE, SIG_IGN);

  int status;
  while (!reap(java, &status)) {
    int number = sigwaitinfo(&awaited, NULL);
    if (number > 0 && number != SIGCHLD) {
      sigaddset(&received, number);
      kill(java, number);
    }
  }

  int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  if (code >= VERDICT && code <= VERDICT + UNKNOWN) {
    if (release(held, stdout)) return code - VERDICT;
    fputs("gpu-audit: standard output could not be written\n", stderr);
    return code == VERDICT ? UNKNOWN : code - VERDICT;
  }
  release(held, stderr);
  if (code > 128 && sigismember(&received, code - 128) == 1) return end_by(code - 128, &callers);

  char why[32];
  snprintf(why, sizeof why, code > 128 ? "signal %d" : "exit code %d", code % 128);
  return unknown("ended without a verdict", why);
}
