// Leaves COUNT idle processes behind, and exits once they are all there.
// Usage: flood processes COUNT        side by side
//        flood generations COUNT      each the child of the one before
//        flood descriptors COUNT      each with as many descriptors as it may have
//        flood cgroups COUNT DIR      each in a new cgroup below DIR
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void join(const char *top, int number, pid_t pid) {
  char path[4096];
  int length = snprintf(path, sizeof path - 16, "%s/%d", top, number);
  mkdir(path, 0755);
  strcpy(path + length, "/cgroup.procs");
  FILE *procs = fopen(path, "w");
  if (!procs || fprintf(procs, "%d", pid) < 0 || fclose(procs) != 0) exit(1);
}

int main(int argc, char **argv) {
  int all_there[2];
  struct rlimit files;
  if (argc < 3 || pipe(all_there) != 0 || getrlimit(RLIMIT_NOFILE, &files) != 0) return 1;
  if (strcmp(argv[1], "descriptors") == 0) {
    files.rlim_cur = files.rlim_max < 20000 ? files.rlim_max : 20000;
    setrlimit(RLIMIT_NOFILE, &files);
    while (dup(0) >= 0) continue;
  }
  pid_t first = getpid();
  for (int i = 0; i < atoi(argv[2]); i++) {
    pid_t child = fork();
    if (child < 0) return 1;
    if (child > 0 && argc > 3) join(argv[3], i, child);
    if (strcmp(argv[1], "generations") == 0 ? child > 0 : child == 0) break;
  }
  close(all_there[1]);
  while (getpid() != first) pause();
  return read(all_there[0], &files, 1) != 0;
}
