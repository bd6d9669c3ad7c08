// What the device program of `opens` and its reader share.
#ifndef OPENS_H
#define OPENS_H

#include <stdint.h>
#include <sys/types.h>

#define FIRST_PID_NAMESPACE 4026531836u
#define NAME_SIZE 16
// A tick is 2^30 nanoseconds, or about a second.
#define TICK_BITS 30

struct device {
  uint32_t major, minor;
};

// Attempts with one key are the same attempt, made again.
struct key {
  uint64_t cgroup, uid_gid, pid_tgid, tick;
  struct device device;
};

struct attempt {
  struct key key;
  uint64_t nanos;
  char name[NAME_SIZE];
};

struct maps {
  int devices;  // those to watch
  int ring;     // the first attempt with each key
  int repeats;  // how many more there were
  int lost;     // how many found the ring full
};

// It leaves out root's processes whose real gid is `mark`. Returns -1 with an errno on failure.
int load_open_program(const struct maps *maps, gid_t mark);

#endif
