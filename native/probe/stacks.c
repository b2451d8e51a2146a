/* Tells calls apart by their stacks, and lists each stack once in the report. */
#include "probe.h"
#include <execinfo.h>
#include <link.h>
#include <sys/auxv.h>

enum { LIBRARIES_MAX = 64, SLOTS = 2 * STACKS_MAX, OWN_FRAMES_MAX = 8, SHORT_DEPTH = 12 };

PER_THREAD bool is_in_probe;
uintptr_t program_base;

static struct range {
  uintptr_t start, end;
} program, foreign[LIBRARIES_MAX];
static int foreign_count;
/* Open addressing, by a stack's id. */
static struct slot {
  uint64_t id;
  struct stack *stack;
  uint32_t site;
} slots[SLOTS];
static int slots_used;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int note_library(struct dl_phdr_info *library, size_t size, void *unused) {
  (void)size, (void)unused;
  static const char *const systems[] = {"/libc.so", "/libc-", "/libpthread", "/libstd-", "/libgcc_s", "/ld-linux", NULL};
  struct range range = {library->dlpi_addr, 0};
  for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++)
    if (part->p_type == PT_LOAD) range.end = larger(range.end, library->dlpi_addr + part->p_vaddr + part->p_memsz);
  if (library->dlpi_phdr == (void *)getauxval(AT_PHDR)) return program = range, program_base = range.start, 0;
  bool is_ours = false;
  for (const char *const *name = systems; *name; name++) is_ours |= strstr(library->dlpi_name, *name) != NULL;
  for (int index = 0; index < 2; index++) {
    uintptr_t own = index == 0 ? (uintptr_t)note_library : (uintptr_t)sr_tape_step;
    is_ours |= own >= range.start && own < range.end;
  }
  if (!is_ours && foreign_count < LIBRARIES_MAX) foreign[foreign_count++] = range;
  return 0;
}

static int walk(uint32_t *frames, int most) {
  void *returns[FRAMES_MAX + OWN_FRAMES_MAX];
  int depth = 0, saved = errno;
  is_in_probe = true;
  int count = backtrace(returns, most + OWN_FRAMES_MAX);
  is_in_probe = false;
  for (int index = 0; index < count && depth < most; index++) {
    /* The byte before a return address is part of the call. */
    uintptr_t address = (uintptr_t)returns[index] - 1;
    if (address >= program.start && address < program.end) frames[depth++] = address - program_base;
    for (int library = 0; library < foreign_count; library++)
      if (address >= foreign[library].start && address < foreign[library].end) frames[depth++] = FOREIGN_FRAME;
  }
  errno = saved;
  return depth;
}

static uint64_t id_of(uint64_t id, const uint32_t *frames, int depth) {
  for (int index = 0; index < depth; index++) id = mix(id ^ frames[index]);
  return id | 1;
}

uint64_t short_stack_id(void) {
  uint32_t frames[SHORT_DEPTH];
  return id_of(0, frames, walk(frames, SHORT_DEPTH));
}

/* NULL once the table is as full as it may get. */
static struct slot *slot_of(uint64_t id) {
  size_t index = (id >> 1) % SLOTS;
  while (slots[index].id != 0 && slots[index].id != id) index = (index + 1) % SLOTS;
  if (slots[index].id == 0 && slots_used == STACKS_MAX) return NULL;
  slots_used += slots[index].id == 0;
  slots[index].id = id;
  return &slots[index];
}

void stacks_add_varied(uint64_t id, uint32_t site) {
  struct slot *slot = slot_of(id);
  if (slot) slot->site = site;
}

struct stack *stack_here(enum kind kind) {
  if (!(plan.watched >> kind & 1)) return NULL;
  struct stack here = {.kind = kind};
  here.depth = walk(here.frames, FRAMES_MAX);
  here.id = id_of(mix(kind), here.frames, here.depth);
  pthread_mutex_lock(&mutex);
  struct slot *slot = slot_of(here.id);
  if (slot && !slot->stack) {
    slot->stack = memcpy(&report->stacks[report->stack_count], &here, sizeof here);
    report->stack_count++;
  }
  pthread_mutex_unlock(&mutex);
  if (slot) slot->stack->calls++;
  return slot ? slot->stack : NULL;
}

uint32_t site_of(const struct stack *stack) { return stack ? slot_of(stack->id)->site : 0; }

uint64_t draw(uint32_t site) {
  static _Atomic uint64_t drawn[STACKS_MAX];
  return mix(mix(plan.seed ^ mix(site)) ^ drawn[site % STACKS_MAX]++);
}

void stacks_start(void) {
  dl_iterate_phdr(note_library, NULL);
  /* The first walk loads the unwinder. */
  short_stack_id();
}
