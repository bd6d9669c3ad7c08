// `programs`: lists and dumps the device programs of cgroups, less that of `opens`. It only reads.
//
// Request:  cgroup   DIR
// Answer:   map      PROGRAM_ID MAP_ID KEYS      before a program, for each map that it uses
//           program  ID ERRNO TAG NAME CODE      once per id, before its first mention
//           cgroup   ERRNO FLAGS ATTACHED EFFECTIVE     one per request line; ids with commas
// TAG and CODE are hexadecimal. CODE is empty where the kernel withholds it, and "=" where an
// earlier program with this tag has shown it. KEYS are hexadecimal, with commas. They are "?"
// unless it is a hash map with keys of eight bytes, and all could be read.
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe.h"

#define MAX_PROGRAMS 1024
#define MAX_CODE (1 << 20)
#define MAX_MAPS 64
#define MAX_KEYS 4096

struct listing {
  uint32_t flags, count, ids[MAX_PROGRAMS];
};

// Always the whole, zeroed union: some kernels write past a shorter one.
int bpf(int command, union bpf_attr *attr) {
  return (int)syscall(SYS_bpf, command, attr, sizeof *attr);
}

static int describe(uint32_t id, struct bpf_prog_info *info) {
  union bpf_attr attr;
  memset(&attr, 0, sizeof attr);
  attr.prog_id = id;
  int fd = bpf(BPF_PROG_GET_FD_BY_ID, &attr);
  if (fd < 0) return errno;
  memset(&attr, 0, sizeof attr);
  attr.info.bpf_fd = (uint32_t)fd;
  attr.info.info_len = sizeof *info;
  attr.info.info = (uintptr_t)info;
  int error = bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) == 0 ? 0 : errno;
  close(fd);
  return error;
}

// The same few programs come up for cgroup after cgroup, so each answer is kept.
static bool is_ours(uint32_t id) {
  static struct {
    uint32_t id;
    bool ours;
  } known[1024];
  size_t slot = id % (sizeof known / sizeof *known);
  if (known[slot].id != id) {
    struct bpf_prog_info info;
    memset(&info, 0, sizeof info);
    known[slot].id = id;
    known[slot].ours = describe(id, &info) == 0 && strcmp(info.name, OPEN_PROGRAM) == 0;
  }
  return known[slot].ours;
}

static int list(int cgroup, uint32_t flags, struct listing *listing) {
  union bpf_attr attr;
  memset(&attr, 0, sizeof attr);
  attr.query.target_fd = (uint32_t)cgroup;
  attr.query.attach_type = BPF_CGROUP_DEVICE;
  attr.query.query_flags = flags;
  attr.query.prog_ids = (uintptr_t)listing->ids;
  attr.query.prog_cnt = MAX_PROGRAMS;
  if (bpf(BPF_PROG_QUERY, &attr) != 0) return errno;
  listing->flags = attr.query.attach_flags;
  listing->count = 0;
  for (uint32_t i = 0; i < attr.query.prog_cnt; i++) {
    if (!is_ours(listing->ids[i])) listing->ids[listing->count++] = listing->ids[i];
  }
  return 0;
}

int count_programs(int cgroup, uint32_t query_flags) {
  struct listing listing;
  if ((errno = list(cgroup, query_flags, &listing)) != 0) die("listing the device programs");
  return (int)listing.count;
}

// Returns how many keys the map has, or -1.
static int read_keys(uint32_t id, uint64_t keys[MAX_KEYS]) {
  union bpf_attr attr;
  memset(&attr, 0, sizeof attr);
  attr.map_id = id;
  attr.open_flags = BPF_F_RDONLY;
  int fd = bpf(BPF_MAP_GET_FD_BY_ID, &attr);
  if (fd < 0) return -1;
  struct bpf_map_info info;
  memset(&info, 0, sizeof info);
  memset(&attr, 0, sizeof attr);
  attr.info.bpf_fd = (uint32_t)fd;
  attr.info.info_len = sizeof info;
  attr.info.info = (uintptr_t)&info;
  bool fits = bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) == 0 && info.type == BPF_MAP_TYPE_HASH &&
              info.key_size == sizeof *keys;
  int total = -1;
  for (int count = 0; fits && count < MAX_KEYS; count++) {
    memset(&attr, 0, sizeof attr);
    attr.map_fd = (uint32_t)fd;
    attr.key = count ? (uintptr_t)&keys[count - 1] : 0;
    attr.next_key = (uintptr_t)&keys[count];
    if (bpf(BPF_MAP_GET_NEXT_KEY, &attr) != 0) {
      if (errno == ENOENT) total = count;
      break;
    }
  }
  close(fd);
  return total;
}

static void dump_map(uint32_t program, uint32_t id) {
  uint64_t keys[MAX_KEYS];
  int count = read_keys(id, keys);
  printf("map\t%u\t%u\t%s", program, id, count < 0 ? "?" : "");
  for (int i = 0; i < count; i++) {
    if (i) putchar(',');
    print_hex((const uint8_t *)&keys[i], sizeof *keys);
  }
  putchar('\n');
}

struct seen {
  uint32_t id;
  bool has_code;
  uint8_t tag[BPF_TAG_SIZE];
};

// Returns false if the program has been replaced since it was listed.
static bool dump(uint32_t id) {
  static uint8_t *code;
  static struct seen *seen;
  static size_t seen_count;
  for (size_t i = 0; i < seen_count; i++) {
    if (seen[i].id == id) return true;
  }
  if (!code && !(code = malloc(MAX_CODE))) die("malloc");
  struct bpf_prog_info info;
  memset(&info, 0, sizeof info);
  info.xlated_prog_len = MAX_CODE;
  info.xlated_prog_insns = (uintptr_t)code;
  uint32_t maps[MAX_MAPS];
  info.nr_map_ids = MAX_MAPS;
  info.map_ids = (uintptr_t)maps;
  int error = describe(id, &info);
  if (error == ENOENT) return false;
  if (!error && info.xlated_prog_len > MAX_CODE) error = E2BIG;
  // For blinded code that it won't show, the kernel reports success and clears the pointer.
  bool has_code = !error && info.xlated_prog_insns, repeated = false;
  uint32_t map_count = has_code ? info.nr_map_ids : 0;
  for (uint32_t i = 0; i < map_count && i < MAX_MAPS; i++) dump_map(id, maps[i]);
  // A tag leaves out which maps the code names.
  for (size_t i = 0; has_code && !map_count && i < seen_count; i++) {
    repeated |= seen[i].has_code && memcmp(seen[i].tag, info.tag, sizeof info.tag) == 0;
  }

  printf("program\t%u\t%d\t", id, error);
  print_hex(info.tag, sizeof info.tag);
  printf("\t%.*s\t", (int)sizeof info.name, info.name);  // the kernel allows only [A-Za-z0-9_.]
  if (repeated)
    putchar('=');
  else if (has_code)
    print_hex(code, info.xlated_prog_len);
  putchar('\n');
  seen = grow(seen, seen_count, sizeof *seen);
  seen[seen_count] = (struct seen){.id = id, .has_code = has_code};
  memcpy(seen[seen_count++].tag, info.tag, sizeof info.tag);
  return true;
}

static int read_cgroup(int cgroup, struct listing *attached, struct listing *effective) {
  int error = list(cgroup, 0, attached);
  if (!error) error = list(cgroup, BPF_F_QUERY_EFFECTIVE, effective);
  if (error) return error;
  bool whole = true;
  for (uint32_t i = 0; i < attached->count; i++) whole &= dump(attached->ids[i]);
  for (uint32_t i = 0; i < effective->count; i++) whole &= dump(effective->ids[i]);
  return whole ? 0 : EAGAIN;
}

static void print_ids(const struct listing *listing) {
  putchar('\t');
  for (uint32_t i = 0; i < listing->count; i++) printf(i ? ",%u" : "%u", listing->ids[i]);
}

int run_programs(void) {
  struct listing attached = {0}, effective = {0};
  for (char *line; (line = next_line());) {
    if (strcmp(take_word(&line), "cgroup") != 0) bad_request("unknown line");
    int cgroup = open(take_path(&line), O_RDONLY | O_DIRECTORY);
    int error = cgroup < 0 ? errno : EAGAIN;
    // Slurm replaces a job's program whenever a step starts.
    for (int tries = 0; cgroup >= 0 && error == EAGAIN && tries < 3; tries++) {
      error = read_cgroup(cgroup, &attached, &effective);
    }
    if (cgroup >= 0) close(cgroup);
    if (error) attached.flags = attached.count = effective.count = 0;
    printf("cgroup\t%d\t%u", error, attached.flags);
    print_ids(&attached);
    print_ids(&effective);
    putchar('\n');
  }
  return 0;
}
