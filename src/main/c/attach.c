// gpu-audit-attach loads a device program and attaches it to a cgroup. The demo stages its node
// with this. It is a program of its own so that the probe holds no code that changes a policy.
//
// Usage: gpu-audit-attach CGROUP_DIR NAME FLAGS <HEX     FLAGS: 0 none, 1 override, 2 multi
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fail(const char *what) {
  fprintf(stderr, "gpu-audit-attach: %s: %s\n", what, strerror(errno));
  return 1;
}

int main(int argc, char **argv) {
  if (argc != 4 || strlen(argv[3]) != 1 || !strchr("012", argv[3][0])) {
    fputs("usage: gpu-audit-attach CGROUP_DIR NAME 0|1|2 <HEX\n", stderr);
    return 2;
  }
  static uint8_t code[1 << 16];
  size_t length = 0;
  while (length < sizeof code && scanf(" %2hhx", &code[length]) == 1) length++;

  int cgroup = open(argv[1], O_RDONLY | O_DIRECTORY);
  if (cgroup < 0) return fail(argv[1]);

  union bpf_attr attr;
  memset(&attr, 0, sizeof attr);
  attr.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  attr.insns = (uintptr_t)code;
  attr.insn_cnt = (uint32_t)(length / sizeof(struct bpf_insn));
  attr.license = (uintptr_t) "Apache-2.0";
  snprintf(attr.prog_name, sizeof attr.prog_name, "%s", argv[2]);
  long program = syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof attr);
  if (program < 0) return fail("loading the program");

  memset(&attr, 0, sizeof attr);
  attr.target_fd = (uint32_t)cgroup;
  attr.attach_bpf_fd = (uint32_t)program;
  attr.attach_type = BPF_CGROUP_DEVICE;
  attr.attach_flags = (uint32_t)(argv[3][0] - '0');
  if (syscall(SYS_bpf, BPF_PROG_ATTACH, &attr, sizeof attr) != 0) return fail("attaching it");
  return 0;
}
