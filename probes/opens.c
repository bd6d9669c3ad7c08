// `opens`: reports each attempt to open some devices, until it is ended. An attempt is no success,
// since the program can't see what the other programs answer. A link holds the program, so the
// kernel removes it however this process ends.
//
// Request:  cgroup  DIR            the top of the v2 hierarchy; first
//           device  MAJOR MINOR
// Answer:   ready
//           open    AGE COUNT UID GID PID MAJOR MINOR NAME CGROUP
//           lost    COUNT          attempts that found the buffer full
// AGE is in milliseconds. NAME, and CGROUP below DIR, are hexadecimal. PID is 0 and NAME is empty
// where the kernel does not tell, and CGROUP is "-" if it has gone.
#include "opens.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/bpf.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe.h"

#define RING_BYTES (1u << 20)
#define MAX_DEVICES 4096
#define MAX_REPEATS 4096
#define KNOWN_CGROUPS 251  // a prime, since ids go up in even steps
#define FILEID_KERNFS 0xfe

static struct maps maps;
static int top;
static char top_path[PATH_MAX];

static int make_map(uint32_t type, uint32_t key, uint32_t value, uint32_t entries) {
  union bpf_attr attr;
  memset(&attr, 0, sizeof attr);
  attr.map_type = type, attr.key_size = key, attr.value_size = value, attr.max_entries = entries;
  int map = bpf(BPF_MAP_CREATE, &attr);
  if (map < 0) die(errno == EINVAL ? "it takes Linux 5.8" : "the kernel refused a BPF map");
  return map;
}

static bool on_map(int command, int map, const void *key, void *value) {
  union bpf_attr attr;
  memset(&attr, 0, sizeof attr);
  attr.map_fd = (uint32_t)map, attr.key = (uintptr_t)key, attr.value = (uintptr_t)value;
  return bpf(command, &attr) == 0;
}

static int attach(int program, int cgroup) {
  union bpf_attr attr;
  memset(&attr, 0, sizeof attr);
  attr.link_create.prog_fd = (uint32_t)program;
  attr.link_create.target_fd = (uint32_t)cgroup;
  attr.link_create.attach_type = BPF_CGROUP_DEVICE;
  int link = bpf(BPF_LINK_CREATE, &attr);
  if (link < 0) die("the kernel refused to attach the program");
  return link;
}

_Noreturn static void refuse(const char *why) {
  fprintf(stderr, "%s\n", why);
  exit(1);
}

// In a container the top inherits programs from cgroups that we can't see, and ours would replace
// one that allows overrides. An empty cgroup shows whether it does, at no risk.
static bool keeps_inherited(int program, int inherited) {
  const char *name = "gpu-audit-trial";
  if (mkdirat(top, name, 0700) != 0 && errno != EEXIST) die("making a cgroup for a trial");
  int trial = openat(top, name, O_RDONLY | O_DIRECTORY);

  int link = attach(program, trial);
  int left = count_programs(trial, BPF_F_QUERY_EFFECTIVE);
  close(link), close(trial);
  unlinkat(top, name, AT_REMOVEDIR);
  return left == inherited;
}

static void start(void) {
  // Before Linux 5.11 maps count against this limit.
  setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
  maps.ring = make_map(BPF_MAP_TYPE_RINGBUF, 0, 0, RING_BYTES);
  maps.devices = make_map(BPF_MAP_TYPE_HASH, sizeof(struct device), 1, MAX_DEVICES);
  maps.repeats = make_map(BPF_MAP_TYPE_HASH, sizeof(struct key), 8, MAX_REPEATS);
  maps.lost = make_map(BPF_MAP_TYPE_ARRAY, 4, 8, 1);
  for (char *line; (line = next_line());) {
    if (strcmp(take_word(&line), "device") != 0) bad_request("unknown line");
    struct device device;
    device.major = (uint32_t)take_number(&line, UINT32_MAX);
    device.minor = (uint32_t)take_number(&line, UINT32_MAX);
    if (!on_map(BPF_MAP_UPDATE_ELEM, maps.devices, &device, &(char){1})) die("too many devices");
  }
  int program = load_open_program(&maps, make_mark());
  if (program < 0) die("the kernel refused the program");
  // A runtime rewrites the programs of a cgroup that it owns, and would stumble over a link.
  if (count_programs(top, 0) != 0) refuse("the top cgroup has another's device program");
  int inherited = count_programs(top, BPF_F_QUERY_EFFECTIVE);
  if (inherited != 0 && !keeps_inherited(program, inherited)) {
    refuse("a program here would override the top cgroup's device policy");
  }
  attach(program, top);
}

// A cgroup's id is a file handle. The answer is kept, since the last attempts outlive their cgroup.
static const char *path_of(uint64_t cgroup) {
  static struct {
    uint64_t id;
    char *path;
  } known[KNOWN_CGROUPS];
  size_t slot = cgroup % KNOWN_CGROUPS;
  if (known[slot].id == cgroup) return known[slot].path;

  union {
    struct file_handle handle;
    char room[sizeof(struct file_handle) + sizeof cgroup];
  } name = {.handle = {.handle_bytes = sizeof cgroup, .handle_type = FILEID_KERNFS}};
  memcpy(name.handle.f_handle, &cgroup, sizeof cgroup);
  int dir = open_by_handle_at(top, &name.handle, O_PATH);
  if (dir < 0) return NULL;
  char link[32], path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", dir);
  ssize_t length = readlink(link, path, sizeof path - 1);
  struct stat still;
  bool there = length > 0 && stat(path, &still) == 0 && still.st_ino == cgroup;
  close(dir);
  if (!there || strncmp(path, top_path, strlen(top_path)) != 0) return NULL;
  free(known[slot].path);
  known[slot].id = cgroup;
  return known[slot].path = strdup(path + strlen(top_path));
}

static void print(const struct attempt *attempt, uint64_t count) {
  const struct key *key = &attempt->key;
  long long age = (now_us() - (long long)(attempt->nanos / 1000)) / 1000;
  printf("open\t%lld\t%llu\t%u\t%u\t%u\t%u\t%u\t", age < 0 ? 0 : age, (unsigned long long)count,
         (uint32_t)key->uid_gid, (uint32_t)(key->uid_gid >> 32), (uint32_t)(key->pid_tgid >> 32),
         key->device.major, key->device.minor);
  print_hex((const unsigned char *)attempt->name, strnlen(attempt->name, NAME_SIZE));
  const char *path = path_of(key->cgroup);
  fputs(path ? "\t" : "\t-", stdout);
  if (path) print_hex((const unsigned char *)path, strlen(path));
  putchar('\n');
}

// The kernel maps the data twice in a row, so no record wraps around.
static void drain(uint64_t *consumed, const uint64_t *produced, const char *data) {
  for (uint64_t at = *consumed, end = __atomic_load_n(produced, __ATOMIC_ACQUIRE); at < end;) {
    const char *record = data + at % RING_BYTES;
    if (__atomic_load_n((const uint32_t *)record, __ATOMIC_ACQUIRE) & BPF_RINGBUF_BUSY_BIT) return;
    print((const struct attempt *)(record + BPF_RINGBUF_HDR_SZ), 1);
    at += BPF_RINGBUF_HDR_SZ + sizeof(struct attempt);
    __atomic_store_n(consumed, at, __ATOMIC_RELEASE);
  }
}

// Reports the repeats of ticks that are over, to which nothing is added any more. Returns whether
// any are left.
static bool sweep(void) {
  uint64_t tick = (uint64_t)(now_us() - 100000) * 1000 >> TICK_BITS;
  struct key key, next;
  bool more = on_map(BPF_MAP_GET_NEXT_KEY, maps.repeats, NULL, &next), left = false;
  for (int i = 0; more && i < MAX_REPEATS; i++) {
    key = next;
    more = on_map(BPF_MAP_GET_NEXT_KEY, maps.repeats, &key, &next);
    uint64_t count = 0;
    if (key.tick >= tick) {
      left = true;
    } else if (on_map(BPF_MAP_LOOKUP_ELEM, maps.repeats, &key, &count)) {
      on_map(BPF_MAP_DELETE_ELEM, maps.repeats, &key, NULL);
      if (count) print(&(struct attempt){.key = key, .nanos = (key.tick + 1) << TICK_BITS}, count);
    }
  }
  return left || more;
}

static void report_losses(void) {
  static uint64_t reported;
  uint64_t lost = reported;
  on_map(BPF_MAP_LOOKUP_ELEM, maps.lost, &(uint32_t){0}, &lost);
  if (lost > reported) printf("lost\t%llu\n", (unsigned long long)(lost - reported));
  reported = lost;
}

int run_opens(void) {
  // A scan takes an old process with the probe's name for a stuck one.
  prctl(PR_SET_NAME, "gpu-audit-opens");
  char *line = next_line();
  if (!line || strcmp(take_word(&line), "cgroup") != 0) bad_request("no cgroup");
  if (!realpath(take_path(&line), top_path)) die("finding the top cgroup");
  if ((top = open(top_path, O_RDONLY | O_DIRECTORY)) < 0) die(top_path);
  start();

  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  void *consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, maps.ring, 0);
  char *producer = mmap(NULL, page + 2 * RING_BYTES, PROT_READ, MAP_SHARED, maps.ring, (off_t)page);
  if (consumer == MAP_FAILED || producer == MAP_FAILED) die("mapping the buffer");
  puts("ready");

  long long next_sweep = 0;  // 0 while there is nothing to sweep
  // With no events asked for, standard output is ready only once its reader has gone.
  struct pollfd waits[] = {{.fd = maps.ring, .events = POLLIN}, {.fd = STDOUT_FILENO}};
  while (fflush(stdout) == 0 && !waits[1].revents) {
    if (poll(waits, 2, next_sweep ? 1000 : -1) < 0 && errno != EINTR) die("poll");
    drain(consumer, (const uint64_t *)producer, producer + page);
    report_losses();
    if (!next_sweep || now_us() >= next_sweep) next_sweep = sweep() ? now_us() + 1000000 : 0;
  }
  return 0;
}
