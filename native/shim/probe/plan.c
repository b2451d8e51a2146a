/* Reads the plan, and starts the program again as the plan wants it. It never allocates, since that would move the heap. */
#include "probe.h"
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/personality.h>

enum { PLAN_BYTES_MAX = 8 << 20 };

static char text[PLAN_BYTES_MAX];

static int open_in(const char *folder, const char *name, int flags) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return kernel_open(AT_FDCWD, path, flags);
}

static void follow(char *line) {
  char *word = strsep(&line, " ");
  if (!line) return;
  uint64_t first = strtoull(line, &line, 16), second = strtoull(line, &line, 16);
  if (strcmp(word, "stack") == 0) stacks_add_varied(first, second);
  if (strcmp(word, "map-seed") == 0) hook_map_seed(first);
  if (strcmp(word, "bevy-time") == 0) hook_bevy_time(first, second, line + 1);
  if (strcmp(word, "function") == 0) schedule_add_function(first, second);
  if (strcmp(word, "cut") != 0) return;
  cut = (struct cut){.step = (int64_t)first - 1, .moment = second};
  cut.seed = strtoull(line, &line, 16), cut.hold = strtoul(line, &line, 16);
  cut.release = strtoull(line, &line, 16), cut.seen = strtoull(line, &line, 16);
}

static bool addresses_are_held(void) { return personality(0xffffffff) & ADDR_NO_RANDOMIZE; }

static void after_fork_in_child(void) { is_probing = false; }

void probe_start(char **arguments) {
  char own_path[PATH_MAX] = "", *rest = text, *folder = variable_value("SR_TAPE_PROBE");
  int fd = folder ? open_in(folder, "plan", O_RDONLY) : -1;
  if (fd < 0) return;
  raw_syscall(SYS_read, fd, (long)text, sizeof text - 1, 0, 0, 0);
  kernel_close(fd);
  const char *started = strsep(&rest, "\n"), *wanted = strsep(&rest, "\n"), *numbers = strsep(&rest, "\n");
  uint64_t holds_addresses;
  if (!numbers || readlinkat(AT_FDCWD, "/proc/self/exe", own_path, sizeof own_path - 1) <= 0) return;
  if (strcmp(own_path, started) != 0 && strcmp(own_path, wanted) != 0) return;
  sscanf(numbers, "%" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64, &plan.seed, &plan.watched, &plan.is_gentle, &holds_addresses);
  /* A container may refuse. */
  bool holds_anew = holds_addresses && !addresses_are_held() && personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE) >= 0;
  if (holds_anew || strcmp(own_path, wanted) != 0) {
    show_to_children();
    execv(wanted, arguments);
    _exit(127);
  }
  fd = open_in(folder, "report", O_RDWR | O_CREAT | O_EXCL);
  if (fd < 0 || ftruncate(fd, sizeof *report) != 0) return;
  report = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  kernel_close(fd);
  if (report == MAP_FAILED) return;
  order_fd = open_in(folder, "order", O_WRONLY | O_CREAT | O_APPEND);
  stack_start();
  while (rest) follow(strsep(&rest, "\n"));
  schedule_start();
  pthread_atfork(NULL, NULL, after_fork_in_child);
  report->holds_addresses = addresses_are_held();
  report->is_reached = true;
  is_probing = true;
}

void probe_note_cut(bool is_write) {
  static _Atomic uint64_t cuts;
  struct stack *stack = is_probing ? stack_here(is_write ? SHORT_WRITE : SHORT_READ) : NULL;
  if (stack) stack->digest = ++cuts;
}
