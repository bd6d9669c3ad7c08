// gpu-audit-stage makes the system calls with which the demo stages its node. It is a program of
// its own so that the probe holds no code that changes anything.
//
//   gpu-audit-stage attach CGROUP_DIR NAME FLAGS <HEX   FLAGS: 0 none, 1 override, 2 multi
//   gpu-audit-stage tmpfs DIR                           a minimal system has no mount(8)
//   gpu-audit-stage bind FROM TO
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fail(const char *what) {
  fprintf(stderr, "gpu-audit-stage: %s: %s\n", what, strerror(errno));
  return 1;
}

static int attach(const char *dir, const char *name, uint32_t flags) {
  static uint8_t code[1 << 16];
  size_t length = 0;
  while (length < sizeof code && scanf(" %2hhx", &code[length]) == 1) length++;

  int cgroup = open(dir, O_RDONLY | O_DIRECTORY);
  if (cgroup < 0) return fail(dir);

  union bpf_attr attr;
  memset(&attr, 0, sizeof attr);
  attr.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  attr.insns = (uintptr_t)code;
  attr.insn_cnt = (uint32_t)(length / sizeof(struct bpf_insn));
  attr.license = (uintptr_t) "Apache-2.0";
  snprintf(attr.prog_name, sizeof attr.prog_name, "%s", name);
  long program = syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof attr);
  if (program < 0) return fail("loading the program");

  memset(&attr, 0, sizeof attr);
  attr.target_fd = (uint32_t)cgroup;
  attr.attach_bpf_fd = (uint32_t)program;
  attr.attach_type = BPF_CGROUP_DEVICE;
  attr.attach_flags = flags;
  if (syscall(SYS_bpf, BPF_PROG_ATTACH, &attr, sizeof attr) != 0) return fail("attaching it");
  return 0;
}

int main(int argc, char **argv) {
  if (argc == 5 && strcmp(argv[1], "attach") == 0 && strlen(argv[4]) == 1 &&
      strchr("012", argv[4][0])) {
    return attach(argv[2], argv[3], (uint32_t)(argv[4][0] - '0'));
  }
  if (argc == 3 && strcmp(argv[1], "tmpfs") == 0) {
    return mount("demo", argv[2], "tmpfs", 0, "mode=755") == 0 ? 0 : fail(argv[2]);
  }
  if (argc == 4 && strcmp(argv[1], "bind") == 0) {
    return mount(argv[2], argv[3], NULL, MS_BIND, NULL) == 0 ? 0 : fail(argv[3]);
  }
  fputs("usage: gpu-audit-stage attach|tmpfs|bind ... (gpu-audit demo runs this)\n", stderr);
  return 2;
}
