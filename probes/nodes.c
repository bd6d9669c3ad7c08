#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe.h"

// The same numbers on every architecture; older headers lack them.
enum { NR_FSOPEN = 430, NR_FSCONFIG = 431, NR_FSMOUNT = 432, CREATE_FILESYSTEM = 6 };

// A tmpfs that is mounted nowhere: no other process sees it, and it ends with this one.
static int private_directory(void) {
  int context = (int)syscall(NR_FSOPEN, "tmpfs", 0);
  if (context < 0) return -1;
  int dir = -1;
  if (syscall(NR_FSCONFIG, context, CREATE_FILESYSTEM, NULL, NULL, 0) == 0) {
    dir = (int)syscall(NR_FSMOUNT, context, 0, 0);
  }
  close(context);
  return dir;
}

struct node stand_in(dev_t device, mode_t mode, uid_t uid, gid_t gid) {
  static int dir = -1, count;
  if (dir < 0) dir = private_directory();
  char *name;
  if (asprintf(&name, "%d", count++) < 0) die("asprintf");
  bool made = mknodat(dir, name, S_IFCHR, device) == 0 && fchownat(dir, name, uid, gid, 0) == 0 &&
              fchmodat(dir, name, mode, 0) == 0;
  // The empty path gives ENOENT, as the missing node itself would.
  return (struct node){.dir_fd = dir, .path = made ? name : ""};
}

// The control opens the nodes of the GPUs that are awake, outside all jobs, and keeps them open. So
// a sick driver hangs the control and no probe, and a probe's open() only raises a counter.
pid_t start_control(struct node *nodes, size_t count, long long deadline_us) {
  size_t wanted = 0;
  for (size_t i = 0; i < count; i++) wanted += nodes[i].may_open;
  if (wanted == 0) return 0;

  bool *prompt = mmap(NULL, count, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int done[2];
  if (prompt == MAP_FAILED || pipe(done) != 0) die("control");
  pid_t parent = getpid(), control = fork_child();
  if (control == 0) {
    die_with_parent(parent);
    for (size_t i = 0; i < count; i++) {
      if (!nodes[i].may_open) continue;
      // Any other error is a driver at work, and it would do that work again inside each job.
      prompt[i] = openat(nodes[i].dir_fd, nodes[i].path, O_RDONLY | O_NOCTTY) >= 0 ||
                  errno == ENXIO || errno == ENODEV;
    }
    if (write(done[1], "", 1) != 1) _exit(1);
    for (;;) pause();
  }
  close(done[1]);
  // One stuck open() may hold a lock that the whole driver needs, so then nothing is opened.
  bool finished = await_byte(done[0], deadline_us);
  close(done[0]);
  if (!finished) kill(control, SIGKILL);
  for (size_t i = 0; i < count; i++) nodes[i].may_open = finished && prompt[i];
  return control;
}
