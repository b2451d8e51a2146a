/* Starts the traced build in place of the user's binary, and loads what says where its values are. */
#include "world.h"
#include <limits.h>
#include <sys/mman.h>

struct world_plan *world_plan;
const struct root *roots;
const struct marker *markers;
const uint64_t *nodes;

static const char *users_binary;

uint64_t *plan_file(const char *variable) {
  const char *path = variable_value(variable);
  int fd = path ? kernel_open(AT_FDCWD, path, O_RDONLY) : -1;
  if (fd < 0) return NULL;
  void *words = mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0);
  kernel_close(fd);
  return words == MAP_FAILED ? NULL : words;
}

void world_start(char **arguments) {
  char own_path[PATH_MAX] = "";
  const char *started = variable_value("SR_TAPE_WORLD_OF"), *traced = variable_value("SR_TAPE_WORLD_PROGRAM");
  if (!started || !traced || readlink("/proc/self/exe", own_path, sizeof own_path - 1) <= 0) return;
  if (strcmp(own_path, started) == 0) {
    show_to_children();
    execv(traced, arguments);
    _exit(127);
  }
  if (strcmp(own_path, traced) != 0) return;
  world_plan = (struct world_plan *)plan_file("SR_TAPE_WORLD_PLAN");
  if (!world_plan) return;
  roots = (const struct root *)(world_plan + 1);
  markers = (const struct marker *)(roots + world_plan->root_count);
  nodes = (const uint64_t *)(markers + world_plan->marker_count);
  users_binary = strdup(started);
  stack_start();
  writers_start();
}

/* A game may look for its content beside its binary. */
EXPORT ssize_t readlink(const char *restrict path, char *restrict to, size_t size) {
  if (!users_binary || strcmp(path, "/proc/self/exe") != 0) return REAL(readlink)(path, to, size);
  size = smaller(size, strlen(users_binary));
  memcpy(to, users_binary, size);
  return size;
}
