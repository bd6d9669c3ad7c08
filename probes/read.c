// `read`: reads the files that a GPU driver answers itself. If one blocks, this process is stuck
// in place of the JVM.
//
// Request:  root    DIR          the node's root directory; this comes first
//           files   PATTERN      a path below it, with the shell's wildcards
// Answer:   file    PATH         each one that exists; all of these first
//           listed
//           text    PATH BYTES   in hexadecimal. These four come in any order
//           failed  PATH ERRNO
//           stuck   PATH PID     not tried, since an earlier run is still stuck in it
//           asleep  PATH         not tried, since that would wake a suspended device
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "probe.h"

#define MAX_TEXT (64 << 10)
#define MAX_THREADS 256
#define STACK_BYTES (256 << 10)
#define STALL_NS 100000000

static size_t root_length, file_count;
static char **files;
static atomic_size_t next_file;

static void add(const char *path) {
  int fd = open(path, O_PATH);  // only a lookup, which no driver sees
  if (fd >= 0) close(fd);
  if ((fd < 0 && (errno == ENOENT || errno == ENOTDIR)) || strpbrk(path, "\t\n")) return;
  files = grow(files, file_count, sizeof *files);
  if (!(files[file_count++] = strdup(path))) die("strdup");
  printf("file\t%s\n", path + root_length);
}

// `pattern` is what is left to match below `dir`, and starts with a slash unless it is empty.
static void expand(const char *dir, const char *pattern) {
  char path[PATH_MAX], name[NAME_MAX + 1];
  const char *wildcard = strchr(pattern, '*');
  if (!wildcard) {
    if (snprintf(path, sizeof path, "%s%s", dir, pattern) < (int)sizeof path) add(path);
    return;
  }
  const char *start = wildcard, *rest = strchrnul(wildcard, '/');
  while (start[-1] != '/') start--;
  snprintf(name, sizeof name, "%.*s", (int)(rest - start), start);
  int length = snprintf(path, sizeof path, "%s%.*s", dir, (int)(start - pattern), pattern);
  DIR *entries = length < PATH_MAX - NAME_MAX ? opendir(path) : NULL;
  for (struct dirent *entry; entries && (entry = readdir(entries));) {
    if (fnmatch(name, entry->d_name, FNM_PERIOD) != 0) continue;
    strcpy(path + length, entry->d_name);
    expand(path, rest);
  }
  if (entries) closedir(entries);
}

// Returns an errno value.
static int read_all(const char *path, unsigned char *text, size_t *length) {
  int fd = open(path, O_RDONLY | O_NOCTTY);
  if (fd < 0) return errno;
  ssize_t got;
  while ((got = read(fd, text + *length, MAX_TEXT - *length)) > 0) *length += (size_t)got;
  int error = got < 0 ? errno : *length == MAX_TEXT ? E2BIG : 0;
  close(fd);
  return error;
}

// A driver's directory in /proc is named after its device's PCI address, and NVIDIA's driver powers
// the device up to answer from there. The PCI core's own file wakes nothing.
static bool is_asleep(const char *path) {
  char address[32], status[PATH_MAX], word[8] = "";
  if (sscanf(path + root_length, "/proc/driver/%*[^/]/gpus/%31[^/]", address) != 1) return false;
  snprintf(status, sizeof status, "%.*s/sys/bus/pci/devices/%s/power/runtime_status",
           (int)root_length, path, address);
  int fd = open(status, O_RDONLY);
  if (fd < 0) return false;
  bool was_read = read(fd, word, sizeof word - 1) > 0;
  close(fd);
  return was_read && strcmp(word, "suspend") == 0;  // -ed or -ing
}

static void *read_files(void *unused) {
  unsigned char text[MAX_TEXT];
  for (size_t i; (i = atomic_fetch_add(&next_file, 1)) < file_count;) {
    const char *path = files[i], *name = path + root_length;
    if (is_asleep(path)) {
      printf("asleep\t%s\n", name);
      continue;
    }
    pid_t stuck = claim(name);
    if (stuck) {
      printf("stuck\t%s\t%d\n", name, stuck);
      continue;
    }
    size_t length = 0;
    int error = read_all(path, text, &length);
    end_claim(name);
    if (error) {
      printf("failed\t%s\t%d\n", name, error);
      continue;
    }
    flockfile(stdout);
    printf("text\t%s\t", name);
    print_hex(text, length);
    putchar('\n');
    funlockfile(stdout);
  }
  return unused;
}

// One thread reads everything from a healthy driver. If it stalls, each file that is left gets its
// own, so one sick GPU hides no other, and this one process holds every read that will block.
static void read_in_threads(void) {
  static pthread_t threads[MAX_THREADS];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, STACK_BYTES);
  if ((errno = pthread_create(&threads[0], &small, read_files, NULL)) != 0) die("pthread_create");
  struct timespec stalled;
  clock_gettime(CLOCK_REALTIME, &stalled);
  stalled.tv_sec += (stalled.tv_nsec + STALL_NS) / 1000000000;
  stalled.tv_nsec = (stalled.tv_nsec + STALL_NS) % 1000000000;
  if (pthread_timedjoin_np(threads[0], NULL, &stalled) == 0) return;

  size_t count = 1;
  while (count < MAX_THREADS && next_file < file_count &&
         pthread_create(&threads[count], &small, read_files, NULL) == 0) {
    count++;
  }
  for (size_t i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

int run_read(void) {
  const char *root = NULL;
  for (char *line; (line = next_line());) {
    const char *kind = take_word(&line), *path = take_path(&line);
    if (!root && strcmp(kind, "root") == 0) {
      root = path[1] ? path : "";
      root_length = strlen(root);
    } else if (root && strcmp(kind, "files") == 0) {
      expand(root, path);
    } else {
      bad_request("unknown line");
    }
  }
  puts("listed");
  open_claims(root ? root : "");
  read_in_threads();
  return 0;
}
