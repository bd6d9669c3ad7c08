// A driver for /dev/nvidiaN, in user space, whose open() succeeds or hangs on demand. The file that
// it is given holds how many more opens to answer; with no such file it answers all.
// Usage: cuse-gpu MINOR FILE
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static int cuse;

static void reply(uint64_t request, void *body, size_t size, char *text) {
  size_t length = text ? strlen(text) + 1 : 0;
  struct fuse_out_header head = {.len = sizeof head + size + length, .unique = request};
  struct iovec parts[] = {{&head, sizeof head}, {body, size}, {text, length}};
  if (writev(cuse, parts, 3) < 0) perror("reply");
}

static bool may_answer(const char *path) {
  FILE *file = fopen(path, "r+");
  int left = 0;
  if (!file) return true;
  if (fscanf(file, "%d", &left) == 1 && left > 0) {
    rewind(file);
    fprintf(file, "%d\n", left - 1);
  }
  fclose(file);
  return left > 0;
}

int main(int argc, char **argv) {
  if (argc != 3 || (cuse = open("/dev/cuse", O_RDWR)) < 0) return 1;
  static uint64_t buffer[1 << 15];
  struct fuse_in_header *request = (void *)buffer;
  while (read(cuse, buffer, sizeof buffer) > 0) {
    if (request->opcode == CUSE_INIT) {
      struct cuse_init_out init = {.major = FUSE_KERNEL_VERSION,
                                   .minor = FUSE_KERNEL_MINOR_VERSION,
                                   .max_read = 4096,
                                   .max_write = 4096,
                                   .dev_major = 195,
                                   .dev_minor = atoi(argv[1])};
      char name[32];
      snprintf(name, sizeof name, "DEVNAME=cuse-gpu%s", argv[1]);
      reply(request->unique, &init, sizeof init, name);
    } else if (request->opcode == FUSE_OPEN && may_answer(argv[2])) {
      reply(request->unique, &(struct fuse_open_out){0}, sizeof(struct fuse_open_out), NULL);
    } else if (request->opcode == FUSE_RELEASE) {
      reply(request->unique, NULL, 0, NULL);
    }
  }
  return 1;
}
