// Looks up device nodes in a process's own /dev, where that is not the node's.
//
// The file system is a job's, so nothing in it is trusted. No link is followed, and no node is
// opened: directories are held by O_PATH, and of a node only its numbers and its mode are read.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe.h"

#define AS_IT_IS (AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC)
#define DIRECTORY_ONLY (O_PATH | O_DIRECTORY | O_NOFOLLOW)
#define REMEMBERED 256

// The last directories that were listed, each with the process under which it was.
static struct {
  struct statx dir;
  unsigned long pid;
} * listed;
static size_t listed_count;

static bool is_same(const struct statx *a, const struct statx *b) {
  return a->stx_ino == b->stx_ino && a->stx_dev_major == b->stx_dev_major &&
         a->stx_dev_minor == b->stx_dev_minor;
}

// A name is NODE or DIRECTORY/NODE.
static void print_node(int dev, const char *name, size_t index, unsigned long pid) {
  const char *slash = strchr(name, '/');
  char directory[NAME_MAX + 1];
  snprintf(directory, sizeof directory, "%.*s", slash ? (int)(slash - name) : 0, name);
  int dir = slash ? openat(dev, directory, DIRECTORY_ONLY) : dev;
  struct statx node;
  if (dir >= 0 && statx(dir, slash ? slash + 1 : name, AS_IT_IS, STATX_BASIC_STATS, &node) == 0 &&
      S_ISCHR(node.stx_mode)) {
    printf("has\t%lu\t%zu\t%u\t%u\t%u\t%u\t%u\n", pid, index, node.stx_rdev_major,
           node.stx_rdev_minor, node.stx_mode & 0777u, node.stx_uid, node.stx_gid);
  }
  if (slash && dir >= 0) close(dir);
}

static void print_nodes(int root, unsigned long pid, char **names, size_t count) {
  int dev = openat(root, "dev", DIRECTORY_ONLY);
  for (size_t i = 0; dev >= 0 && i < count; i++) print_node(dev, names[i], i, pid);
  if (dev >= 0) close(dev);
}

void print_own_dev(unsigned long pid, char **names, size_t count) {
  static struct statx ours;
  if (!ours.stx_ino && statx(AT_FDCWD, "/dev", 0, STATX_INO, &ours) != 0) die("/dev");
  char path[48];
  struct statx dir = {0};
  // Nearly every process has the node's own, which one call shows.
  snprintf(path, sizeof path, "/proc/%lu/root/dev", pid);
  if (statx(AT_FDCWD, path, AS_IT_IS, STATX_INO, &dir) == 0 && is_same(&dir, &ours)) return;
  snprintf(path, sizeof path, "/proc/%lu/root", pid);
  int root = open(path, O_PATH | O_DIRECTORY);
  dir = (struct statx){0};
  if (root < 0) {
    if (errno == ENOENT || errno == ESRCH) printf("gone\t%lu\n", pid);
    return;
  }
  // A user's FUSE mount is closed to root. The node's own /dev then stands in.
  bool seen = statx(root, "dev", AS_IT_IS, STATX_INO, &dir) == 0 || errno == ENOENT;
  if (seen && !is_same(&dir, &ours)) {
    size_t i = 0, known = listed_count < REMEMBERED ? listed_count : REMEMBERED;
    while (i < known && !is_same(&dir, &listed[i].dir)) i++;
    if (i == known) {
      if (known < REMEMBERED) listed = grow(listed, known, sizeof *listed);
      i = listed_count++ % REMEMBERED;
      listed[i].dir = dir;
      listed[i].pid = pid;
      print_nodes(root, pid, names, count);
    }
    printf("dev\t%lu\t%lu\n", pid, listed[i].pid);
  }
  close(root);
}
