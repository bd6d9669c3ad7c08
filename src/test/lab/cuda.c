// A stand-in libcuda.so, with what condor_gpu_discovery calls. It answers from the made-up
// /proc/driver/nvidia, and a device is its position on the bus.
#include <glob.h>
#include <stdio.h>
#include <string.h>

enum { SUCCESS = 0, NO_DEVICE = 100, INVALID_DEVICE = 101 };

static glob_t gpus;

// Copies the value of one line of a GPU's information file.
static int field(int device, const char *key, char *value, int size) {
  if (device < 0 || (size_t)device >= gpus.gl_pathc) return INVALID_DEVICE;
  FILE *file = fopen(gpus.gl_pathv[device], "r");
  if (!file) return INVALID_DEVICE;
  for (char line[256]; fgets(line, sizeof line, file);) {
    if (strncmp(line, key, strlen(key)) != 0) continue;
    const char *start = line + strlen(key) + strspn(line + strlen(key), " \t");
    snprintf(value, size, "%.*s", (int)strcspn(start, "\n"), start);
  }
  fclose(file);
  return SUCCESS;
}

int cuInit(unsigned flags) {
  (void)flags;
  return glob("/proc/driver/nvidia/gpus/*/information", 0, NULL, &gpus) ? NO_DEVICE : SUCCESS;
}

int cuDriverGetVersion(int *version) {
  *version = 12040;
  return SUCCESS;
}

int cuDeviceGetCount(int *count) {
  *count = (int)gpus.gl_pathc;
  return SUCCESS;
}

int cuDeviceGet(int *device, int position) {
  *device = position;
  return SUCCESS;
}

int cuDeviceGetName(char *name, int size, int device) {
  return field(device, "Model:", name, size);
}

int cuDeviceGetPCIBusId(char *address, int size, int device) {
  return field(device, "Bus Location:", address, size);
}

int cuDeviceGetUuid(unsigned char uuid[16], int device) {
  char text[64] = "GPU";
  int error = field(device, "GPU UUID:", text, sizeof text);
  const char *digits = text + strlen("GPU");
  for (int i = 0; !error && i < 16; i++, digits += 2) {
    digits += *digits == '-';
    if (sscanf(digits, "%2hhx", &uuid[i]) != 1) error = INVALID_DEVICE;
  }
  return error;
}

int cuDeviceComputeCapability(int *major, int *minor, int device) {
  (void)device;
  *major = 8;
  *minor = 0;
  return SUCCESS;
}

int cuDeviceTotalMem_v2(size_t *bytes, int device) {
  (void)device;
  *bytes = (size_t)80 << 30;
  return SUCCESS;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  (void)attribute;
  (void)device;
  *value = 1;
  return SUCCESS;
}
