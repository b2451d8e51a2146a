/* Replaces functions of an unoptimised Rust program with jumps to ours. It knows x86-64 alone. */
#include "probe.h"
#include <sys/mman.h>

enum { CODE_BYTES = 64 * PAGE, JUMP_BYTES = 12 };

/* Rust returns a RandomState, and a Duration, in two registers, as C does this. */
struct pair {
  uint64_t first, second;
};

static struct pair map_seed(void) {
  uint32_t site = varied_site(MAP_SEED);
  return site ? (struct pair){draw(site), draw(site)} : (struct pair){0, 0};
}

/* What to multiply a reading of Bevy's Time by. */
static double time_factor(double seconds) {
  struct stack *stack = is_probing && current_step() >= 0 ? stack_here(BEVY_TIME) : NULL;
  if (stack) stack->digest += mix((uint64_t)(seconds * SECOND));
  return site_of(stack) ? 1.5 + draw(site_of(stack)) % 1000 / 500.0 : 1;
}

static float time_as_f32(void *time, float (*own)(void *)) { return own(time) * time_factor(own(time)); }

static double time_as_f64(void *time, double (*own)(void *)) { return own(time) * time_factor(own(time)); }

static struct pair time_as_duration(void *time, struct pair (*own)(void *)) {
  struct pair length = own(time);
  uint64_t nanos = length.first * SECOND + (uint32_t)length.second;
  double factor = time_factor((double)nanos / SECOND);
  if (factor != 1) nanos *= factor;
  return (struct pair){nanos / SECOND, nanos % SECOND};
}

/* movabs, with the register in `opcode`. */
static unsigned char *write_load(unsigned char *code, unsigned char opcode, void *value) {
  *code++ = 0x48, *code++ = opcode;
  return (unsigned char *)memcpy(code, &value, sizeof value) + sizeof value;
}

static unsigned char *write_jump(unsigned char *code, void *to) {
  code = write_load(code, 0xb8, to);
  *code++ = 0xff, *code++ = 0xe0;
  return code;
}

static void replace(uint64_t address, void *with) {
  uintptr_t start = program_base + address, page = start / PAGE * PAGE;
  if (mprotect((void *)page, start + JUMP_BYTES - page, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return;
  write_jump((void *)start, with);
  mprotect((void *)page, start + JUMP_BYTES - page, PROT_READ | PROT_EXEC);
}

void hook_map_seed(uint64_t address) { replace(address, map_seed); }

/* Each of these only reads a field, so a copy of its code works anywhere. Ours gets that as its second argument. */
void hook_bevy_time(uint64_t address, uint64_t size, const char *type) {
  static unsigned char *start, *next;
  if (!start) start = next = mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || next + size + 2 * JUMP_BYTES > start + CODE_BYTES) return;
  void *ours = strcmp(type, "f32") == 0 ? (void *)time_as_f32 : strcmp(type, "f64") == 0 ? (void *)time_as_f64 : (void *)time_as_duration;
  unsigned char *copy = memcpy(next, (void *)(program_base + address), size), *entry = copy + size;
  next = write_jump(write_load(entry, 0xbe, copy), ours);
  replace(address, entry);
}
