// The device program behind `opens`. It allows everything, and reports the attempts on the devices
// in a map. Each attempt is one lookup, and none ever waits for the reader.
#include <errno.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "opens.h"
#include "probe.h"

enum { R0, R1, R2, R3, R4, R5, R6, R7, FRAME = 10 };

// Where the program keeps things, below its frame pointer.
#define AT(field) (-(int)sizeof(struct attempt) + (int)offsetof(struct attempt, field))
#define SCRATCH (AT(key) - 8)

// The offset of a jump to the end, until that is known.
#define TO_END 0x7fff

static struct bpf_insn code[128];
static int length;

static void emit(int op, unsigned to, unsigned from, int offset, int32_t number) {
  code[length++] = (struct bpf_insn){(uint8_t)op, to & 15u, from & 15u, (int16_t)offset, number};
}

static void set(unsigned to, int32_t number) {
  emit(BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, number);
}
static void call(int helper) {
  emit(BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}
static void store(int size, int at, unsigned from) {
  emit(BPF_STX | BPF_MEM | size, FRAME, from, at, 0);
}
static void end_if(int test, unsigned reg, int32_t number) {
  emit(BPF_JMP | test, reg, 0, TO_END, number);
}

static void set_wide(unsigned to, unsigned kind, uint64_t number) {
  emit(BPF_LD | BPF_DW | BPF_IMM, to, kind, 0, (int32_t)(uint32_t)number);
  emit(0, 0, 0, 0, (int32_t)(uint32_t)(number >> 32));
}

static void point(unsigned to, int at) {
  emit(BPF_ALU64 | BPF_MOV | BPF_X, to, FRAME, 0, 0);
  emit(BPF_ALU64 | BPF_ADD | BPF_K, to, 0, 0, at);
}

static void pass_map_and(int map, int at) {
  set_wide(R1, BPF_PSEUDO_MAP_FD, (uint32_t)map);
  point(R2, at);
}

static void count_and_end(void) {
  set(R1, 1);
  emit(BPF_STX | BPF_XADD | BPF_DW, R0, R1, 0, 0);
  emit(BPF_JMP | BPF_JA, 0, 0, TO_END, 0);
}

static void keep_only_watched_opens(const struct maps *maps, gid_t mark) {
  emit(BPF_LDX | BPF_MEM | BPF_W, R6, R1, offsetof(struct bpf_cgroup_dev_ctx, access_type), 0);
  emit(BPF_LDX | BPF_MEM | BPF_W, R2, R1, offsetof(struct bpf_cgroup_dev_ctx, major), 0);
  store(BPF_W, AT(key.device.major), R2);
  emit(BPF_LDX | BPF_MEM | BPF_W, R2, R1, offsetof(struct bpf_cgroup_dev_ctx, minor), 0);
  store(BPF_W, AT(key.device.minor), R2);
  pass_map_and(maps->devices, AT(key.device));
  call(BPF_FUNC_map_lookup_elem);
  end_if(BPF_JEQ, R0, 0);

  emit(BPF_JMP | BPF_JSET, R6, 0, 1, BPF_DEVCG_DEV_CHAR);
  emit(BPF_JMP | BPF_JA, 0, 0, TO_END, 0);
  emit(BPF_ALU64 | BPF_AND | BPF_K, R6, 0, 0, (BPF_DEVCG_ACC_READ | BPF_DEVCG_ACC_WRITE) << 16);
  end_if(BPF_JEQ, R6, 0);

  call(BPF_FUNC_get_current_uid_gid);
  set_wide(R1, 0, (uint64_t)mark << 32);
  emit(BPF_JMP | BPF_JEQ | BPF_X, R0, R1, TO_END, 0);
  store(BPF_DW, AT(key.uid_gid), R0);
}

// The pid as this process would number it, or 0 if it can't see that one.
static void note_process(void) {
  struct stat ns;
  if (stat("/proc/self/ns/pid", &ns) != 0) die("reading the PID namespace");
  if (ns.st_ino == FIRST_PID_NAMESPACE) {
    call(BPF_FUNC_get_current_pid_tgid);
    store(BPF_DW, AT(key.pid_tgid), R0);
  } else {
    set_wide(R1, 0, ns.st_dev);
    set_wide(R2, 0, ns.st_ino);
    point(R3, AT(key.pid_tgid));
    set(R4, 8);
    call(BPF_FUNC_get_ns_current_pid_tgid);
  }
}

// An attempt that was already reported in this tick is only counted, so a flood fills no buffer.
static void report_or_count(const struct maps *maps) {
  pass_map_and(maps->repeats, AT(key));
  call(BPF_FUNC_map_lookup_elem);
  emit(BPF_JMP | BPF_JEQ, R0, 0, 3, 0);
  count_and_end();

  set(R1, 0);
  store(BPF_DW, SCRATCH, R1);
  pass_map_and(maps->repeats, AT(key));
  point(R3, SCRATCH);
  set(R4, BPF_NOEXIST);
  call(BPF_FUNC_map_update_elem);

  pass_map_and(maps->ring, AT(key));
  set(R3, sizeof(struct attempt));
  set(R4, 0);
  call(BPF_FUNC_ringbuf_output);
  end_if(BPF_JEQ, R0, 0);

  pass_map_and(maps->lost, SCRATCH);
  call(BPF_FUNC_map_lookup_elem);
  end_if(BPF_JEQ, R0, 0);
  count_and_end();
}

static void assemble(const struct maps *maps, gid_t mark, bool with_pid, bool with_name) {
  length = 0;
  keep_only_watched_opens(maps, mark);
  set(R1, 0);
  store(BPF_DW, AT(key.pid_tgid), R1);
  store(BPF_DW, AT(name), R1);
  store(BPF_DW, AT(name) + 8, R1);
  if (with_pid) note_process();
  if (with_name) {
    point(R1, AT(name));
    set(R2, NAME_SIZE);
    call(BPF_FUNC_get_current_comm);
  }
  call(BPF_FUNC_get_current_cgroup_id);
  store(BPF_DW, AT(key.cgroup), R0);
  call(BPF_FUNC_ktime_get_ns);
  store(BPF_DW, AT(nanos), R0);
  emit(BPF_ALU64 | BPF_RSH | BPF_K, R0, 0, 0, TICK_BITS);
  store(BPF_DW, AT(key.tick), R0);
  report_or_count(maps);

  for (int i = 0; i < length; i++) {
    if (code[i].off == TO_END) code[i].off = (int16_t)(length - i - 1);
  }
  set(R0, 1);
  emit(BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

int load_open_program(const struct maps *maps, gid_t mark) {
  int program = -1;
  // Older kernels refuse a device program the pid, and then the name too.
  for (int extras = 2; program < 0 && extras >= 0; extras--) {
    assemble(maps, mark, extras > 1, extras > 0);
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
    attr.insns = (uintptr_t)code;
    attr.insn_cnt = (uint32_t)length;
    attr.license = (uintptr_t) "Apache-2.0";
    strcpy(attr.prog_name, OPEN_PROGRAM);
    program = bpf(BPF_PROG_LOAD, &attr);
  }
  return program;
}
