/* Randomness from the system, by getrandom or from /dev/urandom. Held, it does not depend on the thread that asks. */
#include "probe.h"
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum { COUNTERS = 4096, DESCRIPTORS_MAX = 1024 };
/* Rust's std asks for a thread's hash keys in this way, and for nothing else. */
enum { KEYS_SIZE = 16, KEYS_FLAGS = 4 };

static atomic_bool was_opened_random[DESCRIPTORS_MAX];

static ssize_t fill(enum kind kind, void *to, size_t size) {
  static _Atomic uint64_t calls[COUNTERS];
  uint64_t caller = kind == THREAD_KEYS ? 0 : short_stack_id();
  uint64_t seed = caller == 0 ? 0 : caller ^ mix(calls[(caller >> 1) % COUNTERS]++);
  uint32_t site = varied_site(kind);
  if (site) seed = draw(site);
  for (size_t filled = 0; filled < size; filled += sizeof seed) {
    uint64_t word = mix(seed ^ mix(filled));
    memcpy((char *)to + filled, &word, smaller(size - filled, sizeof word));
  }
  return size;
}

EXPORT ssize_t getrandom(void *to, size_t size, unsigned flags) {
  if (!is_probing) return REAL(getrandom)(to, size, flags);
  return size == 0 ? 0 : fill(size == KEYS_SIZE && flags == KEYS_FLAGS ? THREAD_KEYS : RANDOMNESS, to, size);
}

/* The devices are 1:8 and 1:9. */
static bool is_random_device(int fd) {
  struct stat file;
  return fstat(fd, &file) == 0 && S_ISCHR(file.st_mode) && major(file.st_rdev) == 1 && minor(file.st_rdev) / 2 == 4;
}

static int open_noting(const char *path, int flags, va_list rest) {
  bool has_mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
  int fd = REAL(open)(path, flags, has_mode ? va_arg(rest, int) : 0);
  if (fd >= 0 && fd < DESCRIPTORS_MAX) was_opened_random[fd] = strstr(path, "random") != NULL;
  return fd;
}

DEFINE_OPEN(open, open_noting)
DEFINE_OPEN(open64, open_noting)

EXPORT ssize_t read(int fd, void *to, size_t size) {
  bool may_be_random = is_probing && fd >= 0 && fd < DESCRIPTORS_MAX && was_opened_random[fd];
  return may_be_random && is_random_device(fd) ? fill(RANDOMNESS, to, size) : REAL(read)(fd, to, size);
}
