/*
 * The supervisor has the kernel lay out a replay's memory the same way each time. That would hide a game that depends on
 * its addresses, so the heap, the mappings and the stack are then moved by the run's entropy.
 */
#include "../shim.h"
#include <sys/mman.h>
#include <sys/personality.h>

enum { HEAP_PAGES_MAX = 1 << 13, MAPPED_PAGES_MAX = 1 << 24 };
/* The arguments and the environment lie above the stack, and their length differs from run to run. */
enum { STACK_GRID = 1 << 17, STACK_SHIFT_MAX = 1 << 15, ALIGNMENT = 16 };

static bool are_held(void) { return mode == STEPPING && personality(0xffffffff) & ADDR_NO_RANDOMIZE; }

void addresses_move(void) {
  if (!are_held()) return;
  (void)!sbrk(mix(settings.seed ^ 1) % HEAP_PAGES_MAX * PAGE);
  (void)!mmap(NULL, (1 + mix(settings.seed ^ 2) % MAPPED_PAGES_MAX) * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

size_t addresses_stack_gap(const void *top) {
  return are_held() ? (uintptr_t)top % STACK_GRID + mix(settings.seed ^ 3) % STACK_SHIFT_MAX / ALIGNMENT * ALIGNMENT : 0;
}
