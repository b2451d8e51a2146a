/*
 * Follows a build with SanitizerCoverage's edge callbacks. The listed functions take turns: each waits, as it is first
 * entered in a step and again as it has returned, until every other thread is blocked. The plan's seed says who goes first.
 */
#include "probe.h"

enum { NESTING_MAX = 16, RANKS = 1 << 20 };
/* What a guard holds once it has been looked at. From FIRST_ENTRY on, it is a function's entry. */
enum { UNSEEN, OTHER_EDGE, FIRST_ENTRY };

int order_fd = -1;

/* By address. */
static struct function {
  uint64_t start, end;
  /* Its first callback is the one at its entry. */
  _Atomic uintptr_t entry;
  atomic_uint entries;
  _Atomic int64_t last_step;
  struct stack *_Atomic stack;
} functions[FUNCTIONS_MAX];
static int function_count;
static PER_THREAD struct call {
  uintptr_t frame;
  uint32_t function;
} calls[NESTING_MAX];
static PER_THREAD int nesting;

void order_add_function(uint64_t address, uint64_t size) {
  if (function_count < FUNCTIONS_MAX) functions[function_count++] = (struct function){.start = address, .end = address + size, .last_step = -1};
}

static uint32_t classify(uintptr_t caller) {
  uint64_t address = caller - program_base;
  int low = 0, high = function_count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (functions[middle].end <= address) low = middle + 1;
    else high = middle;
  }
  if (low == function_count || address < functions[low].start) return OTHER_EDGE;
  uintptr_t entry = 0;
  return atomic_compare_exchange_strong(&functions[low].entry, &entry, caller) || entry == caller ? FIRST_ENTRY + low : OTHER_EDGE;
}

static void take_turn(uint32_t function, bool has_returned) {
  int64_t rank = mix(plan.order_seed ^ mix(2 * functions[function].start + has_returned)) % RANKS;
  if (holds_waits()) wait_for(&(struct wait){.deadline = rank - SECOND, .is_passive = true, .is_turn = true});
}

static void enter(uint32_t index, uintptr_t frame) {
  struct function *function = &functions[index];
  if (function->entries++ == 0) function->stack = stack_here(FUNCTION_ENTRY);
  else if (function->stack) function->stack->calls++;
  int64_t step = current_step();
  if (plan.order_seed == 0 || step < 0 || nesting == NESTING_MAX || atomic_exchange(&function->last_step, step) == step) return;
  take_turn(index, false);
  calls[nesting++] = (struct call){frame, index};
  uint32_t record[] = {step, function->start};
  raw_syscall(SYS_write, order_fd, (long)record, sizeof record, 0, 0, 0);
}

EXPORT void __sanitizer_cov_trace_pc_guard_init(uint32_t *start, uint32_t *end) { (void)start, (void)end; }

EXPORT void __sanitizer_cov_trace_pc_guard(uint32_t *guard) {
  uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
  /* An edge further up the stack shows that a function has returned. */
  while (nesting > 0 && frame > calls[nesting - 1].frame) take_turn(calls[--nesting].function, true);
  if (*guard == OTHER_EDGE || !is_probing) return;
  if (*guard == UNSEEN) *guard = classify((uintptr_t)__builtin_return_address(0));
  if (*guard >= FIRST_ENTRY) enter(*guard - FIRST_ENTRY, frame);
}
