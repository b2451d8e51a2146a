/*
 * The probe is a layer of the shim that only the runs of `why` have. It holds what the shim lets differ from run to run,
 * and varies it again for chosen call stacks alone. builds/probe/probe.ts writes its plan and reads its report.
 */
#include "../shim.h"

/* What a stack asked for. The same list is in probe.ts. */
enum kind { MAP_SEED, THREAD_KEYS, RANDOMNESS, CLOCK_READ, BEVY_TIME, ALLOCATION, FUNCTION_ENTRY, LISTING };
enum { FRAMES_MAX = 57, STACKS_MAX = 32768, FUNCTIONS_MAX = 65536 };

/* The step that is under way, or -1 before the client has connected. */
static inline int64_t current_step(void) { return is_connected && mode != OFF ? (int64_t)steps : -1; }

/* stacks.c */
extern atomic_bool is_probing;
extern struct plan {
  uint64_t seed, order_seed;
  /* The kinds whose calls are told apart by stack, a bit for each. */
  uint64_t watched;
  /* The clock is only a little off, so that a loop keeps its pace. */
  uint64_t is_gentle;
} plan;
/* A file that is mapped, so it is whole however the server ends. */
extern struct report {
  uint32_t is_reached, holds_addresses, has_threads;
  atomic_uint stack_count;
  struct stack {
    uint64_t id;
    /* Of the values that it was given. */
    _Atomic uint64_t digest;
    uint32_t kind;
    atomic_uint calls;
    uint32_t depth, frames[FRAMES_MAX];
  } stacks[STACKS_MAX];
} *report;
/* The stacks of one place in the source share a site, counted from 1. */
void stacks_add_varied(uint64_t id, uint32_t site);
/* Notes the caller's stack. NULL if its kind is not watched. */
struct stack *stack_here(enum kind kind);
/* 0 if the stack is not one to vary. */
uint32_t site_of(const struct stack *stack);
static inline uint32_t varied_site(enum kind kind) { return is_probing ? site_of(stack_here(kind)) : 0; }
/* The same for the same few innermost calls, on whichever thread. */
uint64_t short_stack_id(void);
/* A site's next number. It depends on the plan's seed, and not on which other sites are varied. */
uint64_t draw(uint32_t site);

/* hooks.c */
void hook_map_seed(uint64_t address);
void hook_bevy_time(uint64_t address, uint64_t size, const char *type);

/* order.c */
extern int order_fd;
void order_add_function(uint64_t address, uint64_t size);
