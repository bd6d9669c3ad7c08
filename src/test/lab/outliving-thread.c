// Opens a file, then ends its first thread while another lives on. It then looks like a zombie.
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static void *linger(void *unused) {
  sleep(600);
  return unused;
}

int main(int argc, char **argv) {
  pthread_t thread;
  if (argc != 2 || open(argv[1], O_RDONLY) < 0) return 1;
  if (pthread_create(&thread, NULL, linger, NULL) != 0) return 1;
  pthread_exit(NULL);
}
