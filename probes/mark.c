// A probe's own attempts must not be reported as a job's. Its name would not do to tell them, since
// root in a container can take any name. So it takes a real gid that no container can learn. No
// check of access looks at the real gid.
#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe.h"

#define DIRECTORY "/run/gpu-audit"
#define MARK DIRECTORY "/probe-gid"

// 0 if there is none.
static gid_t read_mark(void) {
  gid_t mark = 0;
  struct stat file;
  int fd = open(MARK, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (fd < 0) return 0;
  bool whole =
      fstat(fd, &file) == 0 && file.st_uid == 0 && read(fd, &mark, sizeof mark) == sizeof mark;
  close(fd);
  return whole ? mark : 0;
}

gid_t make_mark(void) {
  gid_t mark = read_mark();
  if (mark) return mark;
  if (getrandom(&mark, sizeof mark, 0) != sizeof mark) die("getrandom");
  mark = (mark | 1u << 31) & ~1u;  // above every real group, and never -1
  umask(022);
  if (mkdir(DIRECTORY, 0755) != 0 && errno != EEXIST) die(DIRECTORY);
  int fd = open(MARK, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
  if (fd < 0 || write(fd, &mark, sizeof mark) != sizeof mark) die(MARK);
  close(fd);
  return mark;
}

bool take_mark(void) {
  gid_t mark = read_mark();
  return mark && setresgid(mark, (gid_t)-1, (gid_t)-1) == 0;
}
