#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "probe.h"

#define MAX_REQUEST (64 << 20)

_Noreturn void die(const char *what) {
  fprintf(stderr, "%s: %s\n", what, strerror(errno));
  exit(1);
}

_Noreturn void bad_request(const char *what) {
  fprintf(stderr, "bad request: %s\n", what);
  exit(2);
}

void *grow(void *array, size_t count, size_t size) {
  char *grown = array;
  if ((count & (count - 1)) == 0) grown = realloc(array, (count ? 2 * count : 1) * size);
  if (!grown) die("realloc");
  memset(grown + count * size, 0, size);
  return grown;
}

char *next_line(void) {
  static char *request, *rest;
  if (!request) {
    size_t length = 0;
    for (int c; (c = getchar()) != EOF; length++) {
      if (c == 0 || length == MAX_REQUEST) bad_request("not text, or too long");
      request = grow(request, length, 1);
      request[length] = (char)c;
    }
    if (length > 0 && request[length - 1] != '\n') bad_request("cut short");
    rest = request = grow(request, length, 1);
  }
  return *rest ? strsep(&rest, "\n") : NULL;
}

char *take_word(char **line) {
  char *word = strsep(line, "\t");
  if (!word) bad_request("a field is missing");
  return word;
}

char *take_path(char **line) {
  char *path = take_word(line), *to = path;
  if (*path != '/') bad_request("not an absolute path");
  for (const char *from = path; *from; to++) {
    if (*from != '%') {
      *to = *from++;
      continue;
    }
    if (!isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2])) {
      bad_request("bad escape in a path");
    }
    *to = (char)strtoul((char[]){from[1], from[2], 0}, NULL, 16);
    if (*to == 0) bad_request("NUL in a path");
    from += 3;
  }
  *to = 0;
  return path;
}

unsigned long parse_number(const char *text, unsigned long max) {
  char *end;
  errno = 0;
  unsigned long value = strtoul(text, &end, 10);
  if (!isdigit((unsigned char)*text) || *end || errno || value > max) bad_request("bad number");
  return value;
}

unsigned long take_number(char **line, unsigned long max) {
  return parse_number(take_word(line), max);
}

void print_hex(const unsigned char *bytes, size_t count) {
  for (size_t i = 0; i < count; i++) {
    putchar_unlocked("0123456789abcdef"[bytes[i] >> 4]);
    putchar_unlocked("0123456789abcdef"[bytes[i] & 15]);
  }
}

long long now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}
