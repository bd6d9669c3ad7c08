// `--root DIR COMMAND`: runs a command as if it had been started on the node whose root directory
// that is, for an auditor in a container. Two commands exist only for that, and take arguments:
//
//   cat   FILE                 prints a file whose text depends on the reader's namespaces
//   exec  PROGRAM ARGUMENT...  becomes one of the node's own programs
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe.h"

// Joins a namespace of the node's first process, if we are not in it yet.
static void join(const char *kind) {
  char ours[32], theirs[32];
  snprintf(ours, sizeof ours, "/proc/self/ns/%s", kind);
  snprintf(theirs, sizeof theirs, "/proc/1/ns/%s", kind);
  struct stat own, other;
  if (stat(ours, &own) != 0) return;  // this kernel has none of that kind
  int fd = open(theirs, O_RDONLY);
  if (fd < 0 || fstat(fd, &other) != 0) die("reading the node's namespaces needs CAP_SYS_PTRACE");
  if (own.st_ino != other.st_ino && setns(fd, 0) != 0) {
    die("joining the node's namespaces needs CAP_SYS_ADMIN");
  }
  close(fd);
}

void enter_node(const char *root) {
  // A probe that has taken a job's ids could not follow /proc/1/root, or search a private /host.
  if (chroot(root) != 0 || chdir("/") != 0) die("entering the node needs CAP_SYS_CHROOT");
  join("cgroup");  // no process can be moved out of a cgroup namespace
  join("uts");
  join("net");  // for a scheduler's commands
}

// The container's policy denies the GPUs, which nvidia-smi has to open. If this fails, so will it.
void leave_device_policy(void) {
  const char *tops[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified", "/sys/fs/cgroup/devices"};
  for (size_t i = 0; i < sizeof tops / sizeof *tops; i++) {
    int fd = open_cgroup(tops[i]);
    if (fd < 0) continue;
    (void)move_process(fd, 0);
    close(fd);
  }
}

int run_cat(const char *path) {
  FILE *file = fopen(path, "r");
  if (!file) die(path);
  for (int c; (c = getc(file)) != EOF;) putchar(c);
  if (ferror(file)) die(path);
  return 0;
}

int run_exec(char **command) {
  execv(command[0], command);
  die(command[0]);
}
