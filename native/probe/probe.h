/*
 * The probe is loaded in front of the shim, in the runs of `why`. It holds what the shim lets differ from run to run,
 * and varies it again for chosen call stacks alone. runtime/probe/probe.ts writes its plan and reads its report.
 */
#include "../shim/shim.h"

/* A traced build is linked to the probe, but not to the shim. */
#pragma weak sr_tape_step
#pragma weak sr_tape_take_turn
#pragma weak sr_tape_before_exec

/* What a stack asked for. The same list is in probe.ts. */
enum kind { MAP_SEED, THREAD_KEYS, RANDOMNESS, CLOCK_READ, BEVY_TIME, ALLOCATION, FUNCTION_ENTRY, CRASH, LISTING };
enum { FRAMES_MAX = 57, STACKS_MAX = 32768, FUNCTIONS_MAX = 65536 };
/* A frame is an address in the program's file, or this, for a library that is not the system's own. */
enum { FOREIGN_FRAME = 1 };

/* plan.c */
extern atomic_bool is_probing;
extern uintptr_t program_base;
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
extern int order_fd;

/* stacks.c */
/* Set while the probe itself is at work. */
extern PER_THREAD bool is_in_probe;
void stacks_start(void);
/* The stacks of one place in the source share a site, counted from 1. */
void stacks_add_varied(uint64_t id, uint32_t site);
/* Notes the caller's stack. NULL if its kind is not watched. */
struct stack *stack_here(enum kind kind);
/* 0 if the stack is not one to vary. */
uint32_t site_of(const struct stack *stack);
static inline uint32_t varied_site(enum kind kind) { return is_probing && !is_in_probe ? site_of(stack_here(kind)) : 0; }
/* The same for the same few innermost calls, on whichever thread. */
uint64_t short_stack_id(void);
/* A site's next number. It depends on the plan's seed, and not on which other sites are varied. */
uint64_t draw(uint32_t site);

/* hooks.c */
void hook_map_seed(uint64_t address);
void hook_bevy_time(uint64_t address, uint64_t size, const char *type);

/* order.c */
void order_add_function(uint64_t address, uint64_t size);

/* crash.c */
void crash_start(void);
