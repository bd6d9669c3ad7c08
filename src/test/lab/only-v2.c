// Preloaded into slurmd on a v2 lab node. Slurm refuses cgroup v2 if /proc/PID/cgroup lists any v1
// hierarchy, even one that is not mounted. With this, that file has only its v2 line.
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  int fd = openat(AT_FDCWD, path, flags, mode);
  if (fd < 0 || fnmatch("/proc/*/cgroup", path, FNM_PATHNAME) != 0) return fd;

  char text[8192] = "\n";
  ssize_t length = read(fd, text + 1, sizeof text - 2);
  close(fd);
  const char *line = length > 0 ? strstr(text, "\n0::") : NULL;
  int copy = memfd_create("cgroup", MFD_CLOEXEC);
  if (!line || pwrite(copy, line + 1, strlen(line + 1), 0) < 0) return -1;
  return copy;
}
