/* Randomness from the system, by getrandom or from /dev/urandom. Held, it does not depend on the thread that asks. */
#include "probe.h"
#include <sys/sysmacros.h>

enum { COUNTERS = 4096, DESCRIPTORS_MAX = 1024 };
/* Rust's std asks for a thread's hash keys in this way, and for nothing else. */
enum { KEYS_SIZE = 16, KEYS_FLAGS = 4 };

static atomic_bool was_opened_random[DESCRIPTORS_MAX];

static void fill(enum kind kind, void *to, size_t size) {
  static _Atomic uint64_t calls[COUNTERS];
  uint64_t caller = kind == THREAD_KEYS ? 0 : short_stack_id();
  uint64_t seed = caller == 0 ? 0 : caller ^ mix(calls[(caller >> 1) % COUNTERS]++);
  uint32_t site = varied_site(kind);
  fill_from_seed(to, size, site ? draw(site) : seed, 0);
}

bool probe_getrandom(void *to, size_t size, unsigned flags) {
  if (is_probing && size > 0) fill(size == KEYS_SIZE && flags == KEYS_FLAGS ? THREAD_KEYS : RANDOMNESS, to, size);
  return is_probing;
}

/* The devices are 1:8 and 1:9. */
static bool is_random_device(int fd) {
  struct stat file;
  return fstat(fd, &file) == 0 && S_ISCHR(file.st_mode) && major(file.st_rdev) == 1 && minor(file.st_rdev) / 2 == 4;
}

void probe_note_open(int fd, const char *path) {
  if (fd >= 0 && fd < DESCRIPTORS_MAX) was_opened_random[fd] = strstr(path, "random") != NULL;
}

bool probe_read(int fd, void *to, size_t size) {
  bool is_random = is_probing && fd >= 0 && fd < DESCRIPTORS_MAX && was_opened_random[fd] && is_random_device(fd);
  if (is_random) fill(RANDOMNESS, to, size);
  return is_random;
}
