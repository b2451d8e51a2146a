/* Serves the system's randomness from the run's entropy. Each thread has its own stream, so their order does not matter. */
#include "../shim.h"
#include <sys/sysmacros.h>

enum { DESCRIPTORS_MAX = 1024 };

static atomic_bool was_opened_random[DESCRIPTORS_MAX];

EXPORT ssize_t getrandom(void *to, size_t size, unsigned flags) {
  static PER_THREAD uint64_t words_drawn;
  if (PROBED(probe_getrandom(to, size, flags))) return size;
  if (mode == OFF) return raw_syscall(SYS_getrandom, (long)to, size, flags, 0, 0, 0);
  words_drawn = fill_from_seed(to, size, mix(mix(settings.seed) ^ thread_name), words_drawn);
  return size;
}

EXPORT int getentropy(void *to, size_t size) { return getrandom(to, size, 0) < 0 ? -1 : 0; }

void randomness_note_open(int fd, const char *path) {
  if (fd >= 0 && fd < DESCRIPTORS_MAX) was_opened_random[fd] = strstr(path, "random") != NULL;
}

/* The devices are 1:8 and 1:9. */
bool randomness_is_in(int fd) {
  struct stat file;
  if (mode == OFF || fd < 0 || fd >= DESCRIPTORS_MAX || !was_opened_random[fd]) return false;
  return fstat(fd, &file) == 0 && S_ISCHR(file.st_mode) && major(file.st_rdev) == 1 && minor(file.st_rdev) / 2 == 4;
}

static ssize_t read_random(void *unused, char *to, size_t size) { return (void)unused, getrandom(to, size, 0); }

/* stdio reads by a way of its own. */
EXPORT FILE *fopen(const char *restrict path, const char *restrict how) {
  bool is_random = mode != OFF && (strcmp(path, "/dev/urandom") == 0 || strcmp(path, "/dev/random") == 0);
  return is_random ? fopencookie(NULL, how, (cookie_io_functions_t){.read = read_random}) : REAL(fopen)(path, how);
}
