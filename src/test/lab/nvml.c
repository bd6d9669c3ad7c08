// Stands in for libnvidia-ml.so.1, so that the schedulers' own GPU discovery can run in a lab.
// Like the real library it lists cards in bus order. All that it knows is in /proc/driver/nvidia.
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS, INVALID_ARGUMENT = 2, NOT_SUPPORTED, NOT_FOUND = 6 };
enum { MAX_DEVICES = 512 };

// A card, or a MIG device if it has a parent.
struct device {
  const struct device *parent;
  unsigned minor, gi, ci;
  char name[128], uuid[96], address[16];
};
typedef const struct device *handle;

static struct device devices[MAX_DEVICES];
static unsigned known;

// GPU instances 0 to 2 are 3g.40gb, and the others 1g.10gb.
static unsigned slices(handle device) {
  return device->gi < 3 ? 3 : 1;
}

static void add_instances(handle card, unsigned position) {
  for (unsigned gi = 0; gi < 15; gi++) {
    for (unsigned ci = 0; ci < 8 && known < MAX_DEVICES; ci++) {
      char path[96];
      sprintf(path, "/proc/driver/nvidia/capabilities/gpu%u/mig/gi%u/ci%u", card->minor, gi, ci);
      if (access(path, F_OK) == 0) {
        struct device mig = *card;
        mig.parent = card, mig.gi = gi, mig.ci = ci;
        sprintf(mig.uuid, "MIG-def%02x%02x%x-1111-2222-3333-444455556666", position, gi, ci);
        sprintf(mig.name, "%.96s MIG %s", card->name, slices(&mig) == 3 ? "3g.40gb" : "1g.10gb");
        devices[known++] = mig;
      }
    }
  }
}

int nvmlInit_v2(void) {
  glob_t cards;
  if (known > 0 || glob("/proc/driver/nvidia/gpus/*/information", 0, NULL, &cards) != 0)
    return SUCCESS;
  for (unsigned i = 0; i < cards.gl_pathc && known < MAX_DEVICES; i++) {
    struct device *card = &devices[known++];
    FILE *information = fopen(cards.gl_pathv[i], "r");
    for (char line[256]; information && fgets(line, sizeof line, information);) {
      sscanf(line, "Model: %95[^\n]", card->name);
      sscanf(line, "GPU UUID: %95s", card->uuid);
      sscanf(line, "Bus Location: %15s", card->address);
      sscanf(line, "Device Minor: %u", &card->minor);
    }
    if (information) fclose(information);
    add_instances(card, i);
  }
  globfree(&cards);
  return SUCCESS;
}

// The child of this index; the cards are the children of NULL.
static handle child(handle parent, unsigned index) {
  for (unsigned i = 0; i < known; i++)
    if (devices[i].parent == parent && index-- == 0) return &devices[i];
  return NULL;
}

static int copy(char *to, unsigned size, const char *text) {
  snprintf(to, size, "%s", text);
  return SUCCESS;
}

static int give(unsigned *to, unsigned value) {
  *to = value;
  return SUCCESS;
}

int nvmlInit(void) {
  return nvmlInit_v2();
}
int nvmlInitWithFlags(void) {
  return nvmlInit_v2();
}
int nvmlShutdown(void) {
  return SUCCESS;
}
const char *nvmlErrorString(int error) {
  return error == NOT_FOUND ? "Not Found" : "Unsupported";
}
int nvmlSystemGetDriverVersion(char *to, unsigned size) {
  return copy(to, size, "535.216.03");
}
int nvmlSystemGetNVMLVersion(char *to, unsigned size) {
  return copy(to, size, "12.535.216.03");
}
int nvmlDeviceGetName(handle it, char *to, unsigned size) {
  return copy(to, size, it->name);
}
int nvmlDeviceGetUUID(handle it, char *to, unsigned size) {
  return copy(to, size, it->uuid);
}
int nvmlDeviceGetMinorNumber(handle it, unsigned *to) {
  return give(to, it->minor);
}
int nvmlDeviceGetGpuInstanceId(handle it, unsigned *to) {
  return give(to, it->gi);
}
int nvmlDeviceGetComputeInstanceId(handle it, unsigned *to) {
  return give(to, it->ci);
}
int nvmlDeviceGetMaxMigDeviceCount(handle it, unsigned *to) {
  return give(to, it->parent ? 0 : 7);
}

int nvmlDeviceGetCount_v2(unsigned *count) {
  for (*count = 0; child(NULL, *count);) ++*count;
  return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, handle *to) {
  return (*to = child(NULL, index)) ? SUCCESS : INVALID_ARGUMENT;
}

int nvmlDeviceGetMigDeviceHandleByIndex(handle card, unsigned index, handle *to) {
  return (*to = child(card, index)) ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, handle *to) {
  for (*to = devices; *to < devices + known; ++*to)
    if (strcmp((*to)->uuid, uuid) == 0) return SUCCESS;
  return NOT_FOUND;
}

int nvmlDeviceGetMigMode(handle card, unsigned *current, unsigned *pending) {
  return give(current, *pending = child(card, 0) != NULL);
}

struct pci_info {
  char short_id[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char id[32];
};

int nvmlDeviceGetPciInfo_v3(handle it, struct pci_info *to) {
  memset(to, 0, sizeof *to);
  sscanf(it->address, "%x:%x:%x", &to->domain, &to->bus, &to->device);
  snprintf(to->id, sizeof to->id, "0000%s", it->address);
  return copy(to->short_id, sizeof to->short_id, it->address);
}

// Every GPU is near every CPU.
int nvmlDeviceGetCpuAffinity(handle it, unsigned words, unsigned long *mask) {
  (void)it;
  memset(mask, 0, words * sizeof *mask);
  for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF) && cpu / 64 < words; cpu++)
    mask[cpu / 64] |= 1UL << cpu % 64;
  return SUCCESS;
}

struct attributes {
  unsigned multiprocessors, engines[5], gi_slices, ci_slices;
  unsigned long long mebibytes;
};

static unsigned long long mebibytes(handle it) {
  return !it->parent ? 81920 : slices(it) == 3 ? 40192 : 9728;
}

int nvmlDeviceGetAttributes_v2(handle it, struct attributes *to) {
  *to = (struct attributes){14 * slices(it), {0}, slices(it), slices(it), mebibytes(it)};
  return SUCCESS;
}

int nvmlDeviceGetAttributes(handle it, unsigned *first) {
  return give(first, 14 * slices(it));
}

int nvmlDeviceGetMemoryInfo(handle it, unsigned long long total_free_used[3]) {
  total_free_used[0] = total_free_used[1] = mebibytes(it) << 20;
  total_free_used[2] = 0;
  return SUCCESS;
}

int nvmlDeviceGetCudaComputeCapability(handle it, unsigned *major, unsigned *minor) {
  (void)it;
  return give(major, 8) | give(minor, 0);
}

int nvmlDeviceGetMaxClockInfo(handle it, int clock, unsigned *megahertz) {
  (void)it, (void)clock;
  return give(megahertz, 1410);
}

int nvmlDeviceGetEccMode(handle it, unsigned *current, unsigned *pending) {
  (void)it;
  return give(current, *pending = 1);
}

// The schedulers link against these, and do without their answers.
#define UNSUPPORTED(name)      \
  int nvmlDevice##name(void) { \
    return NOT_SUPPORTED;      \
  }
UNSUPPORTED(GetApplicationsClock)
UNSUPPORTED(GetClockInfo)
UNSUPPORTED(GetComputeRunningProcesses_v3)
UNSUPPORTED(GetFanSpeed)
UNSUPPORTED(GetGraphicsRunningProcesses_v3)
UNSUPPORTED(GetNvLinkRemotePciInfo_v2)
UNSUPPORTED(GetNvLinkState)
UNSUPPORTED(GetPowerUsage)
UNSUPPORTED(GetProcessUtilization)
UNSUPPORTED(GetSamples)
UNSUPPORTED(GetSupportedGraphicsClocks)
UNSUPPORTED(GetSupportedMemoryClocks)
UNSUPPORTED(GetTemperature)
UNSUPPORTED(GetTotalEccErrors)
UNSUPPORTED(ResetApplicationsClocks)
UNSUPPORTED(ResetGpuLockedClocks)
UNSUPPORTED(ResetMemoryLockedClocks)
UNSUPPORTED(SetApplicationsClocks)
UNSUPPORTED(SetGpuLockedClocks)
UNSUPPORTED(SetMemoryLockedClocks)
