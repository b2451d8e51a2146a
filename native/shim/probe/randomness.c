/* Randomness from the system. Held, it does not depend on the thread that asks. */
#include "probe.h"

enum { COUNTERS = 4096 };
/* Rust's std asks for a thread's hash keys in this way, and for nothing else. */
enum { KEYS_SIZE = 16, KEYS_FLAGS = 4 };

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
