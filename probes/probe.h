// gpu-audit-probe makes the system calls that Java can't, and reports facts, never verdicts.
// It reads a whole request from standard input and answers on standard output. Both are lines of
// tab-separated fields, and paths are percent-encoded. Each command's file describes its lines.
#ifndef PROBE_H
#define PROBE_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

// ---- wire.c: the request, and the clock ----

// The rest of the next request line, which the functions below consume; NULL at the end.
char *next_line(void);
// Each takes one field off the line, and exits if it is missing or malformed.
char *take_word(char **line);
char *take_path(char **line);
unsigned long take_number(char **line, unsigned long max);
unsigned long parse_number(const char *text, unsigned long max);
// Makes room for one more zeroed element after the first `count`.
void *grow(void *array, size_t count, size_t size);
_Noreturn void die(const char *what);
_Noreturn void bad_request(const char *what);
void print_hex(const unsigned char *bytes, size_t count);
long long now_us(void);

// ---- child.c: short-lived children ----

// Forks a child that holds none of our pipes to Java, so a stuck child keeps nobody waiting.
pid_t fork_child(void);
// Must follow any change of credentials, which clears the setting.
void die_with_parent(pid_t parent);
// Each returns false if the deadline passes first; await_byte also at end of file.
bool await_byte(int fd, long long deadline_us);
bool await_exit(pid_t child, int *status, long long deadline_us);
// Opens a cgroup's process list, and moves a process there. Failures are -1 and an errno value.
int open_cgroup(const char *dir);
int move_process(int cgroup_fd, pid_t pid);

// ---- claim.c: calls that a driver may never return from ----

void open_claims(const char *root);
// Waits while another run is in this file. Returns that run's pid if it is stuck there, else 0.
pid_t claim(const char *path);
void end_claim(const char *path);

// ---- enter.c: the node, from a container ----

void enter_node(const char *root);
void leave_device_policy(void);
int run_cat(const char *path);
int run_exec(char **command);

// ---- mark.c: how the device program of `opens` knows a probe ----

gid_t make_mark(void);
// False if there is no mark, as while nothing has watched the opens.
bool take_mark(void);

// ---- programs.c: device programs ----

// The name of our own, which is no part of any job's policy.
#define OPEN_PROGRAM "gpu_audit_opens"
int bpf(int command, union bpf_attr *attr);
// How many a cgroup has besides ours. Exits if they can't be listed.
int count_programs(int cgroup, uint32_t query_flags);

// ---- nodes.c: the device nodes to try ----

struct node {
  int dir_fd;
  const char *path;
  bool may_open;             // even where that reaches the driver
  bool may_open_if_refused;  // a refused open() never does
};

// A private node with the given numbers, for one that the driver has not created yet.
struct node stand_in(dev_t device, mode_t mode, uid_t uid, gid_t gid);
// Clears may_open wherever open() is not known to return at once. Returns the control's pid, or 0.
pid_t start_control(struct node *nodes, size_t count, long long deadline_us);

// ---- own_dev.c: a /dev that is not the node's ----

void print_own_dev(unsigned long pid, char **names, size_t count);

// ---- the commands ----

int run_reach(void);
int run_programs(void);
int run_holders(void);
int run_read(void);
int run_wake(void);
int run_opens(void);

#endif
