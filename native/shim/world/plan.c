/* What says where the traced build's values are. */
#include "world.h"
#include <sys/mman.h>

struct world_plan *world_plan;
const struct root *roots;
const struct marker *markers;
const uint64_t *nodes;

uint64_t *plan_file(const char *variable) {
  const char *path = variable_value(variable);
  int fd = path ? kernel_open(AT_FDCWD, path, O_RDONLY) : -1;
  if (fd < 0) return NULL;
  void *words = mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0);
  kernel_close(fd);
  return words == MAP_FAILED ? NULL : words;
}

bool plan_load(void) {
  world_plan = (struct world_plan *)plan_file("SR_TAPE_WORLD_PLAN");
  if (!world_plan) return false;
  roots = (const struct root *)(world_plan + 1);
  markers = (const struct marker *)(roots + world_plan->root_count);
  nodes = (const uint64_t *)(markers + world_plan->marker_count);
  return true;
}
