// Holds descriptors that a search for GPU holders must not trip over, then says "ready":
// an O_PATH one for DEVICE, and one for a FUSE mount on DIR whose server never answers.
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  char options[80];
  snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other",
           open(argv[3], O_RDWR));
  if (mount("dead", argv[2], "fuse", 0, options) != 0) return 1;
  if (open(argv[1], O_PATH) < 0 || open(argv[2], O_PATH) < 0 || setuid(4001) != 0) return 1;
  puts("ready");
  fflush(stdout);
  return (int)sleep(600);
}
