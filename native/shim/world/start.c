/* Starts the traced build in place of the user's binary. */
#include "world.h"
#include <limits.h>

static const char *users_binary;

void world_start(char **arguments) {
  char own_path[PATH_MAX] = "";
  const char *started = variable_value("SR_TAPE_TRACED_FOR"), *traced = variable_value("SR_TAPE_TRACED");
  if (!started || !traced || readlink("/proc/self/exe", own_path, sizeof own_path - 1) <= 0) return;
  if (strcmp(own_path, started) == 0) {
    show_to_children();
    execv(traced, arguments);
    _exit(127);
  }
  if (strcmp(own_path, traced) != 0) return;
  users_binary = strdup(started);
  points_start();
  if (!plan_load()) return;
  on_snapshot = updates_note_snapshot;
  on_fault = value_recover;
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
