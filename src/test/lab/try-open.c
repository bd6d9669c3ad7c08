// The tests' ground truth: opens each file for reading, writing and both, as whoever runs it.
// Prints "PATH ERRNO ERRNO ERRNO" for each. It shares no code with the probe.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static int try_open(const char *path, int flags) {
  int fd = open(path, flags);
  if (fd < 0) return errno;
  close(fd);
  return 0;
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    printf("%s %d %d %d\n", argv[i], try_open(argv[i], O_RDONLY), try_open(argv[i], O_WRONLY),
           try_open(argv[i], O_RDWR));
  }
  return 0;
}
