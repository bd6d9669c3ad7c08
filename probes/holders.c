// `holders`: finds which processes have the given character devices open, under any path.
//
// Request:  device   MAJOR MINOR MOST  all of these first
//           process  PID
//           name     NAME              a node's path without /dev; all of these before the next
//           inside   PID               look for those in this process's /dev
// Answer:   holds    PID MAJOR MINOR FD   for a process's first MOST descriptors of a device
//           denied   PID ERRNO         its descriptors could not be listed
//           has      PID INDEX MAJOR MINOR MODE UID GID   what its /dev has under one of the names
//           dev      PID LISTED_PID    it has a /dev of its own, whose lines have that pid
//           gone     PID               it ended before its /dev was seen
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe.h"

#define FIRST_PASS 1024

struct device {
  unsigned major, minor;
  unsigned long most, told;
};

static struct device *devices;
static size_t device_count;

// An O_PATH descriptor passed no check and gives no use. Its link shows neither r nor w.
static bool is_path_only(int dir, const char *fd) {
  struct stat link;
  if (fstatat(dir, fd, &link, AT_SYMLINK_NOFOLLOW) != 0) return true;  // closed since
  if (link.st_mode & (S_IRUSR | S_IWUSR)) return false;
  char path[NAME_MAX + 16], text[128] = "";
  snprintf(path, sizeof path, "../fdinfo/%s", fd);
  int info = openat(dir, path, O_RDONLY);
  if (info < 0) return true;
  bool was_read = read(info, text, sizeof text - 1) > 0;
  close(info);
  unsigned flags;
  return was_read && sscanf(text, "pos: %*s flags: %o", &flags) == 1 && (flags & O_PATH);
}

static void look_at(int dir, const char *fd, unsigned long pid) {
  // DONT_SYNC answers from the cached inode, so a dead NFS or FUSE server is never asked.
  struct statx file;
  if (statx(dir, fd, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, STATX_TYPE, &file) != 0) return;
  if (!S_ISCHR(file.stx_mode)) return;
  for (struct device *d = devices; d < devices + device_count; d++) {
    if (d->major != file.stx_rdev_major || d->minor != file.stx_rdev_minor) continue;
    if (d->told >= d->most || is_path_only(dir, fd)) return;
    d->told++;
    printf("holds\t%lu\t%u\t%u\t%s\n", pid, d->major, d->minor, fd);
  }
}

// Returns false if it stopped at the limit.
static bool scan(unsigned long pid, size_t limit) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%lu/fd", pid);
  DIR *fds = opendir(path);
  if (!fds) {
    if (errno != ENOENT && errno != ESRCH) printf("denied\t%lu\t%d\n", pid, errno);
    return true;
  }
  for (struct device *d = devices; d < devices + device_count; d++) d->told = 0;
  for (struct dirent *fd; limit > 0 && (fd = readdir(fds)); limit--) {
    if (fd->d_name[0] != '.') look_at(dirfd(fds), fd->d_name, pid);
  }
  closedir(fds);
  return limit > 0;
}

int run_holders(void) {
  // Those with many descriptors come last, so that they can use up only their own time.
  unsigned long *large = NULL;
  char **names = NULL;
  size_t large_count = 0, name_count = 0;
  for (char *line; (line = next_line());) {
    const char *kind = take_word(&line);
    if (strcmp(kind, "process") == 0) {
      unsigned long pid = take_number(&line, INT_MAX);
      if (scan(pid, FIRST_PASS)) continue;
      large = grow(large, large_count, sizeof *large);
      large[large_count++] = pid;
    } else if (strcmp(kind, "device") == 0) {
      devices = grow(devices, device_count, sizeof *devices);
      devices[device_count].major = (unsigned)take_number(&line, UINT_MAX);
      devices[device_count].minor = (unsigned)take_number(&line, UINT_MAX);
      devices[device_count++].most = take_number(&line, INT_MAX);
    } else if (strcmp(kind, "name") == 0) {
      names = grow(names, name_count, sizeof *names);
      names[name_count++] = take_path(&line) + 1;
    } else if (strcmp(kind, "inside") == 0) {
      print_own_dev(take_number(&line, INT_MAX), names, name_count);
    } else {
      bad_request("unknown line");
    }
  }
  for (size_t i = 0; i < large_count; i++) scan(large[i], SIZE_MAX);
  free(large);
  free(names);
  return 0;
}
