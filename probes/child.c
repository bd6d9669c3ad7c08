#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

pid_t fork_child(void) {
  pid_t child = fork();
  if (child < 0) die("fork");
  if (child == 0) {
    for (int fd = 0; fd <= 2; fd++) close(fd);
  }
  return child;
}

void die_with_parent(pid_t parent) {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) _exit(1);
}

static struct timespec time_until(long long deadline_us) {
  long long left = deadline_us - now_us();
  if (left < 0) left = 0;
  return (struct timespec){.tv_sec = left / 1000000, .tv_nsec = left % 1000000 * 1000};
}

bool await_byte(int fd, long long deadline_us) {
  struct timespec left = time_until(deadline_us);
  char byte;
  return ppoll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, &left, NULL) == 1 &&
         read(fd, &byte, 1) == 1;
}

// The caller keeps SIGCHLD blocked. A SIGTERM that it holds back ends the wait, and stays pending.
bool await_exit(pid_t child, int *status, long long deadline_us) {
  sigset_t exited;
  sigemptyset(&exited);
  sigaddset(&exited, SIGCHLD);
  sigaddset(&exited, SIGTERM);
  while (waitpid(child, status, WNOHANG) != child) {
    if (now_us() >= deadline_us) return false;
    struct timespec left = time_until(deadline_us);
    if (sigtimedwait(&exited, NULL, &left) == SIGTERM && raise(SIGTERM) == 0) return false;
  }
  return true;
}

int open_cgroup(const char *dir) {
  char path[PATH_MAX];
  if (snprintf(path, sizeof path, "%s/cgroup.procs", dir) >= (int)sizeof path) {
    errno = ENAMETOOLONG;
    return -1;
  }
  return open(path, O_WRONLY | O_CLOEXEC);
}

int move_process(int cgroup_fd, pid_t pid) {
  char text[16];
  int length = snprintf(text, sizeof text, "%d", pid);
  return write(cgroup_fd, text, (size_t)length) == length ? 0 : -1;
}
