// `reach`: tries every device node from inside each place, with that place's credentials.
//
// Request:  budget   MILLISECONDS
//           outside  CGROUP_DIR                  one per hierarchy: a cgroup outside every job
//           node     PATH MAY_OPEN               0 never, 1 where it is refused, 2 anywhere
//           missing  MAJOR MINOR MODE UID GID    a node that does not exist yet
//           place    UID GID GROUPS MAY_OPEN HAS_ROOM CGROUP_DIR...
// Answer:   one line per place, in order, until the budget is spent:
//           done     MICROSECONDS_INSIDE RESULT...   per node: CALL,READ,WRITE,BOTH (errno values),
//                                                    or nothing if it is like the one before
//           refused  STEP ERRNO                      nothing was tried
//           lost     killed|overdue
//
// A job at its memory limit is OOM-killed for one page. So a child gets ready outside, is moved in
// by its parent, makes only calls that it has rehearsed, exits and is reaped at once.
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

#define NR_FACCESSAT2 439
#define MAX_ID (UINT_MAX - 1)  // -1 would mean "stay root"
#define HIERARCHIES 2
#define PLACE_US 1000000
#define CONTROL_US 2000000
#define REAP_US 200000
#define STACK_BYTES 4096
#define NOT_LOCKED 255  // a child's exit status that is no errno value

enum call { OPEN, FACCESSAT2, ACCESS };
static const char *const CALL_NAMES[] = {"open", "faccessat2", "access"};

struct place {
  uid_t uid;
  gid_t gid, *groups;
  size_t group_count, cgroup_count;
  bool may_open, has_room;
  const char *cgroups[HIERARCHIES];
};

struct result {
  enum call call;
  int errors[3];
};

static struct node *nodes;
static struct place *places;
static struct result *results;  // shared with the child
static size_t node_count, place_count, outside_count;
static int outside[HIERARCHIES];
static enum call check_call;
static long long patience_us;  // for one child
static bool code_is_locked;

// Raw system calls: libc's faccessat() and eaccess() may answer from the file modes alone.
static int try_node(const struct node *node, enum call call, int way) {
  static const int open_flags[] = {O_RDONLY, O_WRONLY, O_RDWR};
  static const int masks[] = {R_OK, W_OK, R_OK | W_OK};
  long done;
  if (call == OPEN) {
    done = syscall(SYS_openat, node->dir_fd, node->path, open_flags[way] | O_NOCTTY);
    if (done >= 0) syscall(SYS_close, done);
  } else if (call == FACCESSAT2) {
    done = syscall(NR_FACCESSAT2, node->dir_fd, node->path, masks[way], AT_EACCESS);
  } else {
    done = syscall(SYS_faccessat, node->dir_fd, node->path, masks[way]);
  }
  return done < 0 ? errno : 0;
}

static void try_ways(size_t i, enum call call, int ways) {
  results[i].call = call;
  for (int way = 0; way < ways; way++) results[i].errors[way] = try_node(&nodes[i], call, way);
}

static bool is_refused(const struct result *result) {
  for (int way = 0; way < 3; way++) {
    if (result->errors[way] != EPERM && result->errors[way] != EACCES) return false;
  }
  return true;
}

static void try_nodes(bool may_open, int ways) {
  for (size_t i = 0; i < node_count; i++) {
    bool at_once = may_open && nodes[i].may_open;
    if (!at_once) try_ways(i, check_call, ways);
    if (at_once || (may_open && nodes[i].may_open_if_refused && is_refused(&results[i]))) {
      try_ways(i, OPEN, ways);
    }
  }
}

// While the real and saved ids stay root's, the job's owner can neither signal nor trace us.
// access() answers for the real ids, so a kernel without faccessat2 needs them all changed.
static bool take_credentials(const struct place *place) {
  uid_t uid = check_call == ACCESS ? place->uid : (uid_t)-1;
  gid_t gid = check_call == ACCESS ? place->gid : (gid_t)-1;
  return setgroups(place->group_count, place->groups) == 0 &&
         setresgid(gid, place->gid, gid) == 0 && setresuid(uid, place->uid, uid) == 0 &&
         prctl(PR_SET_DUMPABLE, 0) == 0;
}

// Inside, a first write to a page would copy it at the job's cost. The rehearsal writes the
// results, and this writes the rest: errno, and the stack on which be_probe will run. So neither
// may be inlined. The lock keeps every page that has been touched; returns whether it was granted.
static __attribute__((noinline)) bool own_pages(void) {
  // MCL_ONFAULT came with Linux 4.4.
  bool locked = mlockall(MCL_CURRENT | MCL_ONFAULT) == 0 || mlockall(MCL_CURRENT) == 0;
  char stack[STACK_BYTES];
  explicit_bzero(stack, sizeof stack);
  *(volatile int *)&errno = 0;
  return locked;
}

static __attribute__((noinline)) _Noreturn void be_probe(const struct place *place, pid_t parent,
                                                         int ready, int go) {
  if (!take_credentials(place)) _exit(errno);
  die_with_parent(parent);
  try_nodes(false, 1);  // the other ways take the same path, and touch the same memory
  char byte = 0;
  if (syscall(SYS_write, ready, &byte, 1) != 1 || syscall(SYS_read, go, &byte, 1) != 1)
    _exit(EPIPE);
  try_nodes(place->may_open && place->has_room, 3);
  for (;;) syscall(SYS_exit_group, 0);
}

// Out first, then killed: a process stuck inside a job makes Slurm drain the node.
static int evict(pid_t child) {
  for (size_t i = 0; i < outside_count; i++) (void)move_process(outside[i], child);
  kill(child, SIGKILL);
  int status = 0;
  await_exit(child, &status, now_us() + REAP_US);
  return status;
}

// The parent moves the child: before Linux 5.16 the writer's current ids must be root's.
static int move_in(const struct place *place, pid_t child, long long *entered) {
  int fds[HIERARCHIES], error = 0;
  for (size_t i = 0; i < place->cgroup_count; i++) {
    if ((fds[i] = open_cgroup(place->cgroups[i])) < 0) error = errno;
  }
  *entered = now_us();
  for (size_t i = 0; i < place->cgroup_count; i++) {
    if (!error && move_process(fds[i], child) != 0) error = errno;
    if (fds[i] >= 0) close(fds[i]);
  }
  return error;
}

static void print_results(long long inside_us) {
  printf("done\t%lld", inside_us);
  for (const struct result *r = results; r < results + node_count; r++) {
    putchar('\t');
    if (r > results && memcmp(r, r - 1, sizeof *r) == 0) continue;
    printf("%s,%d,%d,%d", CALL_NAMES[r->call], r->errors[0], r->errors[1], r->errors[2]);
  }
  putchar('\n');
}

// Returns false, having printed nothing, if the child did not come out in time.
static bool escort(const struct place *place, pid_t child, int ready, int go) {
  long long deadline = now_us() + patience_us;
  if (!await_byte(ready, deadline)) {
    int status = evict(child);
    int why = WIFEXITED(status) && status ? WEXITSTATUS(status) : ETIMEDOUT;
    if (why == NOT_LOCKED) {
      printf("refused\tlock\t%d\n", ENOMEM);
    } else {
      printf("refused\tprepare\t%d\n", why);
    }
    return true;
  }
  long long entered;
  int status, error = move_in(place, child, &entered);
  if (error) {
    evict(child);
    printf("refused\tjoin\t%d\n", error);
  } else if (write(go, "", 1) != 1 || !await_exit(child, &status, deadline)) {
    evict(child);
    return false;
  } else if (status != 0) {
    puts("lost\tkilled");
  } else {
    print_results(now_us() - entered);
  }
  return true;
}

static bool visit(const struct place *place) {
  // Fresh memory each time: a lost child that wakes late can't write into another's results.
  size_t size = (node_count + 1) * sizeof *results;
  results = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int ready[2], go[2];
  if (results == MAP_FAILED || pipe(ready) != 0 || pipe(go) != 0) die("probe");

  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  pid_t parent = getpid(), child = fork_child();
  if (child == 0) {
    // A page that is not locked can be reclaimed, and would come back at the job's cost.
    if (!(own_pages() && code_is_locked) && !place->has_room) _exit(NOT_LOCKED);
    be_probe(place, parent, ready[1], go[0]);
  }
  close(ready[1]);
  bool in_time = escort(place, child, ready[0], go[1]);
  sigprocmask(SIG_SETMASK, &before, NULL);

  close(ready[0]);
  close(go[0]);
  close(go[1]);
  munmap(results, size);
  return in_time;
}

// Returns false if there was nothing left to give up.
static bool give_up_open(void) {
  bool any = false;
  for (size_t i = 0; i < node_count; i++) {
    any |= nodes[i].may_open || nodes[i].may_open_if_refused;
    nodes[i].may_open = nodes[i].may_open_if_refused = false;
  }
  return any;
}

static void probe(const struct place *place) {
  if (check_call == ACCESS && !place->has_room) {  // access() allocates credentials
    printf("refused\troom\t%d\n", ENOMEM);
    return;
  }
  // The driver may have fallen sick since the control's open(). One stuck child is enough.
  if (!visit(place) && !(give_up_open() && visit(place))) puts("lost\toverdue");
}

static void read_place(char *line) {
  places = grow(places, place_count, sizeof *places);
  struct place *place = &places[place_count++];
  place->uid = (uid_t)take_number(&line, MAX_ID);
  place->gid = (gid_t)take_number(&line, MAX_ID);
  for (char *groups = take_word(&line); groups && *groups;) {
    place->groups = grow(place->groups, place->group_count, sizeof(gid_t));
    place->groups[place->group_count++] = (gid_t)parse_number(strsep(&groups, ","), MAX_ID);
  }
  place->may_open = take_number(&line, 1);
  place->has_room = take_number(&line, 1);
  while (line) {
    if (place->cgroup_count == HIERARCHIES) bad_request("too many cgroups");
    place->cgroups[place->cgroup_count++] = take_path(&line);
  }
}

static struct node read_node(const char *kind, char *line, bool outside_jobs) {
  if (strcmp(kind, "node") == 0) {
    const char *path = take_path(&line);
    unsigned long may_open = take_number(&line, 2);
    // Starting at /dev saves a part of every lookup. The kernel still checks that directory's mode.
    static int dev = -1;
    if (dev < 0) dev = open("/dev", O_PATH | O_DIRECTORY);
    bool in_dev = dev >= 0 && strncmp(path, "/dev/", 5) == 0;
    return (struct node){in_dev ? dev : AT_FDCWD, in_dev ? path + 5 : path,
                         may_open == 2 && outside_jobs, may_open > 0};
  }
  if (strcmp(kind, "missing") != 0) bad_request("unknown line");
  unsigned numbers[5];
  for (int i = 0; i < 5; i++) numbers[i] = (unsigned)take_number(&line, MAX_ID);
  return stand_in(makedev(numbers[0], numbers[1]), numbers[2] & 0777, numbers[3], numbers[4]);
}

// The auditor may itself run in a job, or in a cgroup that denies the GPUs.
static bool step_outside(char *line) {
  if (outside_count == HIERARCHIES) bad_request("too many cgroups");
  int fd = outside[outside_count++] = open_cgroup(take_path(&line));
  return fd >= 0 && move_process(fd, getpid()) == 0;
}

int run_reach(void) {
  long long budget = 0, started = now_us();
  bool outside_jobs = true;
  for (char *line; (line = next_line());) {
    const char *kind = take_word(&line);
    if (strcmp(kind, "budget") == 0) {
      budget = 1000LL * (long long)take_number(&line, INT_MAX);
    } else if (strcmp(kind, "outside") == 0) {
      outside_jobs &= step_outside(line);
    } else if (strcmp(kind, "place") == 0) {
      read_place(line);
    } else {
      nodes = grow(nodes, node_count, sizeof *nodes);
      nodes[node_count++] = read_node(kind, line, outside_jobs);
    }
  }
  sigset_t exited;
  sigemptyset(&exited);
  sigaddset(&exited, SIGCHLD);
  sigprocmask(SIG_BLOCK, &exited, NULL);
  signal(SIGCHLD, SIG_DFL);
  check_call = syscall(NR_FACCESSAT2, AT_FDCWD, "/", F_OK, AT_EACCESS) == 0 ? FACCESSAT2 : ACCESS;

  // Our code stays in memory, so no child reads a page of it from disk inside a job. The unused
  // heap goes first, since the lock would fault it in.
  malloc_trim(0);
  code_is_locked = mlockall(MCL_CURRENT) == 0;
  patience_us = budget / 2 < PLACE_US ? budget / 2 : PLACE_US;
  long long control_us = budget / 2 < CONTROL_US ? budget / 2 : CONTROL_US;
  pid_t control = start_control(nodes, node_count, now_us() + control_us);
  for (size_t i = 0; i < place_count && now_us() < started + budget; i++) probe(&places[i]);
  if (control) evict(control);
  return 0;
}
