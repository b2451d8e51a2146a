/*
 * The probe is a layer of the shim that only the runs of `why` have. It holds what the shim lets differ from run to run,
 * and varies it again for chosen call stacks alone. builds/probe/probe.ts writes its plan and reads its report.
 */
#include "../shim.h"

/* What a stack asked for. The same list is in probe.ts. */
enum kind { MAP_SEED, THREAD_KEYS, RANDOMNESS, CLOCK_READ, BEVY_TIME, ALLOCATION, FUNCTION_ENTRY, LISTING, SHORT_READ, SHORT_WRITE };
enum { FRAMES_MAX = 57, STACKS_MAX = 32768, FUNCTIONS_MAX = 65536, SIGHTINGS_MAX = 256, SIGHTING_FRAMES_MAX = 254 };

/* The step that is under way, or -1 before the client has connected. */
static inline int64_t current_step(void) { return is_connected && mode != OFF ? (int64_t)steps : -1; }

/* stacks.c */
extern atomic_bool is_probing;
extern struct plan {
  uint64_t seed;
  /* The kinds whose calls are told apart by stack, a bit for each. */
  uint64_t watched;
  /* The clock is only a little off, so that a loop keeps its pace. */
  uint64_t is_gentle;
} plan;
/* A file that is mapped, so it is whole however the server ends. */
extern struct report {
  uint32_t is_reached, holds_addresses, has_threads;
  atomic_uint stack_count;
  /* How many moments the cut's step has, and the one at which the thread that it held went on. */
  uint32_t moments, held_until, has_sighting, sighting_count;
  /* The first is the thread that goes on from the moment to be seen. The others are where each thread last paused. */
  struct sighting {
    uint32_t point, depth, frames[SIGHTING_FRAMES_MAX];
  } sightings[SIGHTINGS_MAX];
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

/* schedule.c */
#define NO_MOMENT UINT32_MAX
extern struct cut {
  /* From this moment of this step on, each thread keeps the rank that `seed` gives it, unless that is 0. */
  int64_t step;
  uint64_t moment, seed;
  /* The thread of that moment goes last, or is late; or the seed stirs the rest anew. The same list is in probe.ts. */
  enum { HOLDS_NONE, HOLDS_LAST, HOLDS_LATE, STIRS } hold;
  /* The moment before which the held thread makes one move, and the one whose stacks are reported. */
  uint64_t release, seen;
} cut;
extern int order_fd;
void schedule_start(void);
void schedule_add_function(uint64_t address, bool is_operation);
