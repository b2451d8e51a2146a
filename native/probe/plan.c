/* Reads the plan, and starts the program again as the plan wants it. It never allocates, since that would move the heap. */
#include "probe.h"
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/personality.h>

enum { PLAN_BYTES_MAX = 8 << 20 };

atomic_bool is_probing;
struct plan plan;
struct report *report;
int order_fd = -1;

static char text[PLAN_BYTES_MAX];

static int open_in(const char *folder, const char *name, int flags) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return raw_syscall(SYS_openat, AS_OWN_CALL(AT_FDCWD), (long)path, flags | O_CLOEXEC, 0600, 0, 0);
}

static void follow(char *line) {
  char *word = strsep(&line, " ");
  if (!line) return;
  uint64_t first = strtoull(line, &line, 16), second = strtoull(line, &line, 16);
  if (strcmp(word, "stack") == 0) stacks_add_varied(first, second);
  if (strcmp(word, "map-seed") == 0) hook_map_seed(first);
  if (strcmp(word, "bevy-time") == 0) hook_bevy_time(first, second, line + 1);
  if (strcmp(word, "function") == 0) order_add_function(first, second);
}

static bool addresses_are_held(void) { return personality(0xffffffff) & ADDR_NO_RANDOMIZE; }

static void after_fork_in_child(void) { is_probing = false; }

/* glibc hands a constructor the program's arguments. */
__attribute__((constructor)) static void start(int count, char **arguments) {
  (void)count;
  char own_path[PATH_MAX] = "", *rest = text, *folder = getenv("SR_TAPE_PROBE");
  int fd = folder ? open_in(folder, "plan", O_RDONLY) : -1;
  if (fd < 0) return;
  raw_syscall(SYS_read, fd, (long)text, sizeof text - 1, 0, 0, 0);
  close(fd);
  const char *started = strsep(&rest, "\n"), *wanted = strsep(&rest, "\n"), *numbers = strsep(&rest, "\n");
  uint64_t holds_addresses;
  if (!numbers || readlink("/proc/self/exe", own_path, sizeof own_path - 1) <= 0) return;
  if (strcmp(own_path, started) != 0 && strcmp(own_path, wanted) != 0) return;
  sscanf(numbers, "%" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64, &plan.seed, &plan.order_seed,
         &plan.watched, &plan.is_gentle, &holds_addresses);
  /* A container may refuse. */
  bool holds_anew = holds_addresses && !addresses_are_held() && personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE) >= 0;
  if (holds_anew || strcmp(own_path, wanted) != 0) {
    sr_tape_before_exec();
    execv(wanted, arguments);
    _exit(127);
  }
  fd = open_in(folder, "report", O_RDWR | O_CREAT | O_EXCL);
  if (fd < 0 || ftruncate(fd, sizeof *report) != 0) return;
  report = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  close(fd);
  if (report == MAP_FAILED) return;
  order_fd = open_in(folder, "order", O_WRONLY | O_CREAT | O_APPEND);
  stacks_start();
  crash_start();
  while (rest) follow(strsep(&rest, "\n"));
  pthread_atfork(NULL, NULL, after_fork_in_child);
  report->holds_addresses = addresses_are_held();
  report->is_reached = true;
  is_probing = true;
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
  if (is_probing) report->has_threads = true;
  return REAL(pthread_create)(thread, attributes, function, argument);
}
