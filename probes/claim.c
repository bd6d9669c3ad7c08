// A call into a sick driver can outlive SIGKILL. So each is made under a claim, by which a later
// run knows not to make it again. A claim is a lock on one byte of the /proc directory: it needs
// no file, and the kernel keeps it for exactly as long as any thread of its holder is left.
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe.h"

#define POLL_US 10000

static int locks = -1;

void open_claims(const char *root) {
  // The node's own, since each container has another.
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/proc", root);
  locks = open(path, O_RDONLY | O_DIRECTORY);
}

static struct flock byte_for(const char *path, short type) {
  uint64_t hash = 14695981039346656037u ^ geteuid();  // FNV-1a
  for (; *path; path++) hash = (hash ^ (unsigned char)*path) * 1099511628211u;
  return (struct flock){.l_type = type, .l_start = (off_t)(hash >> 2), .l_len = 1};
}

enum holder { STRANGER, WORKING, STUCK };

// Anyone can take a lock, and only our own user's may keep us from the driver.
static enum holder look_at(pid_t pid) {
  char path[32], status[4096] = "";
  snprintf(path, sizeof path, "/proc/%d/status", pid);
  int fd = open(path, O_RDONLY);
  if (fd < 0) return STRANGER;
  bool was_read = read(fd, status, sizeof status - 1) > 0;
  close(fd);
  const char *uid = strstr(status, "\nUid:\t"), *pending = strstr(status, "\nShdPnd:\t");
  if (!was_read || !uid || strtoul(strchr(uid, '\t'), NULL, 10) != geteuid()) return STRANGER;
  bool signalled = pending && strtoull(strchr(pending, '\t'), NULL, 16) != 0;
  return signalled || strstr(status, "\nState:\tZ") ? STUCK : WORKING;
}

pid_t claim(const char *path) {
  for (;;) {
    struct flock lock = byte_for(path, F_WRLCK);
    if (fcntl(locks, F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) break;
    enum holder holder = look_at(lock.l_pid);
    if (holder == STRANGER) break;
    usleep(POLL_US);
    // One that is only on its way out has gone by now.
    pid_t pid = lock.l_pid;
    lock = byte_for(path, F_WRLCK);
    if (holder == STUCK && fcntl(locks, F_GETLK, &lock) == 0 && lock.l_pid == pid) return pid;
  }
  struct flock lock = byte_for(path, F_RDLCK);  // a directory can't have a write lock
  (void)fcntl(locks, F_SETLK, &lock);
  return 0;
}

void end_claim(const char *path) {
  struct flock lock = byte_for(path, F_UNLCK);
  (void)fcntl(locks, F_SETLK, &lock);
}
