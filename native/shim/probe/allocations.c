/* Moves the memory of chosen callers elsewhere. Its place on the heap stays taken, so that nothing else moves. */
#include "probe.h"
#include <sys/mman.h>

#define ARENA_BYTES (UINT64_C(1) << 36)
enum { MOVED_BYTES_MAX = 64 * 1024, ALIGNMENT = 16, GAP_MAX = 16 };

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void __libc_free(void *);

struct header {
  void *placeholder;
  uint32_t size, site;
};

static char *_Atomic arena;
static _Atomic uint64_t used;

static bool is_moved(void *memory) { return arena && (char *)memory >= arena && (char *)memory < arena + ARENA_BYTES; }

static void make_arena(void) {
  void *wish = (void *)((UINT64_C(1) << 44) + mix(plan.seed) % (UINT64_C(1) << 32) * 4096);
  char *memory = mmap(wish, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory != MAP_FAILED) arena = memory;
}

/* The arena is never used twice, so it is all zeros. */
static void *moved(void *placeholder, size_t size, uint32_t site) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_arena);
  uint64_t gap = draw(site) % GAP_MAX * ALIGNMENT;
  uint64_t length = gap + sizeof(struct header) + (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  uint64_t start = atomic_fetch_add(&used, length);
  if (!arena || start + length > ARENA_BYTES) return placeholder;
  struct header *header = (void *)(arena + start + gap);
  *header = (struct header){placeholder, size, site};
  return header + 1;
}

static void *placed(void *memory, size_t size) {
  uint32_t site = memory && size <= MOVED_BYTES_MAX ? varied_site(ALLOCATION) : 0;
  return site ? moved(memory, size, site) : memory;
}

EXPORT void *malloc(size_t size) { return placed(__libc_malloc(size), size); }

EXPORT void *calloc(size_t count, size_t size) { return placed(__libc_calloc(count, size), count * size); }

EXPORT void free(void *memory) { __libc_free(is_moved(memory) ? ((struct header *)memory)[-1].placeholder : memory); }

EXPORT void *realloc(void *memory, size_t size) {
  if (!memory) return malloc(size);
  if (!is_moved(memory)) return __libc_realloc(memory, size);
  struct header old = ((struct header *)memory)[-1];
  void *placeholder = __libc_realloc(old.placeholder, size);
  if (!placeholder) return NULL;
  void *place = size <= MOVED_BYTES_MAX ? moved(placeholder, size, old.site) : placeholder;
  return memcpy(place, memory, smaller(size, old.size));
}
