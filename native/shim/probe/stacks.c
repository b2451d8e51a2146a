/* Tells calls apart by their stacks, and lists each stack once in the report. */
#include "probe.h"

enum { SLOTS = 2 * STACKS_MAX, SHORT_DEPTH = 12 };

atomic_bool is_probing;
struct plan plan;
struct report *report;

/* Open addressing, by a stack's id. */
static struct slot {
  uint64_t id;
  struct stack *stack;
  uint32_t site;
} slots[SLOTS];
static int slots_used;
static atomic_int mutex;

static uint64_t id_of(uint64_t id, const uint32_t *frames, int depth) {
  for (int index = 0; index < depth; index++) id = mix(id ^ frames[index]);
  return id | 1;
}

uint64_t short_stack_id(void) {
  uint32_t frames[SHORT_DEPTH];
  return id_of(0, frames, stack_walk(frames, SHORT_DEPTH));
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
  here.depth = stack_walk(here.frames, FRAMES_MAX);
  here.id = id_of(mix(kind), here.frames, here.depth);
  mutex_lock(&mutex);
  struct slot *slot = slot_of(here.id);
  if (slot && !slot->stack) {
    slot->stack = memcpy(&report->stacks[report->stack_count], &here, sizeof here);
    report->stack_count++;
  }
  mutex_unlock(&mutex);
  if (slot) slot->stack->calls++;
  return slot ? slot->stack : NULL;
}

uint32_t site_of(const struct stack *stack) { return stack ? slot_of(stack->id)->site : 0; }

uint64_t draw(uint32_t site) {
  static _Atomic uint64_t drawn[STACKS_MAX];
  return mix(mix(plan.seed ^ mix(site)) ^ drawn[site % STACKS_MAX]++);
}
