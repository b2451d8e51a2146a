/*
 * Finds the lines that write some values on some steps. Each of the game's lines gets a breakpoint, and at each the
 * values are read again. A breakpoint is lifted as it is hit, and put back at the next one. It knows x86-64 alone.
 * world/writers/plan.ts writes the plan, and world/writers/trace.ts reads what is sent.
 */
#include "world.h"
#ifdef __x86_64__
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { FRAMES_MAX = 24, CALLS_MAX = 256, STACKS_MAX = 1 << 20, RECORD_BYTES_MAX = 128 << 20 };
/* A thread that has hit no breakpoint for this long is taken to be waiting for another. */
#define SILENCE (100 * MS)

struct list {
  uint64_t count;
  const uint64_t *words;
};
/* Each is sorted. A function is its start, its end and whether it is the game's. A row is its address and whether it returns. */
static struct list watched_steps, functions, rows;

static struct watch {
  uint64_t entity, root;
  struct value value;
  struct place changed, moved;
} *watches;
static uint64_t watch_count;

struct stack {
  int depth;
  bool is_leaving;
  uint32_t frames[FRAMES_MAX];
};

static uint8_t *own_bytes;
static atomic_bool is_armed;
static int64_t lifted = -1;
/* Only one thread at a time runs the game's lines, so that each change has one possible writer. */
static atomic_int owner;
static _Atomic int64_t owner_seen_at;
static atomic_int mutex;
/* Of the line that is running. */
static struct stack running;
static uint64_t hits, stacks_seen[STACKS_MAX], stack_count;
static struct bytes records;
static void *world;
static const struct bevy *bevy;

/* The last item whose first word is at most `key`, or -1. */
static int64_t search(struct list list, int width, uint64_t key) {
  uint64_t low = 0, high = list.count;
  while (low < high) {
    uint64_t middle = (low + high) / 2;
    if (list.words[middle * width] <= key) low = middle + 1;
    else high = middle;
  }
  return (int64_t)low - 1;
}

static volatile uint8_t *code_of(int64_t row) { return (uint8_t *)(program_base + rows.words[2 * row]); }

static void add_frames(const struct stack *stack, int from) {
  bytes_add_array(&records, larger(0, stack->depth - from));
  for (int index = from; index < stack->depth; index++) bytes_add_number(&records, stack->frames[index]);
}

static void add_write(const struct watch *watch, struct place place) {
  if (records.size > RECORD_BYTES_MAX) return;
  bytes_add_array(&records, watch->value.kept ? 7 : 6);
  bytes_add_number(&records, hits);
  /* After a return, what was written was written by the caller. */
  add_frames(&running, running.is_leaving);
  bytes_add_number(&records, watch - watches);
  bytes_add_number(&records, running.is_leaving);
  bytes_add_text(&records, place.file.start, place.file.size);
  bytes_add_number(&records, place.line);
  if (watch->value.kept) bytes_add(&records, watch->value.kept, watch->value.size);
}

/* A value may be half written, so a fault only skips this look. */
static void check(struct watch *watch, bool is_moving) {
  struct type *type = type_of_root(watch->root);
  struct place changed = {0};
  sigjmp_buf here;
  if (!type || !world) return;
  if (sigsetjmp(here, 0) == 0) {
    recovery = &here;
    const char *at = type->lent ? type->lent : bevy->find(world, watch->entity, &type->id, &changed);
    bool is_news = changed.tick != watch->changed.tick || changed.line != watch->changed.line;
    if (!at && watch->value.kept) value_forget(&watch->value), add_write(watch, watch->moved);
    if (at && value_read(&watch->value, type, at) == CHANGED) add_write(watch, is_moving ? watch->moved : is_news ? changed : (struct place){0});
    watch->changed = changed;
  }
  recovery = NULL;
}

static void check_all(void) {
  for (uint64_t index = 0; index < watch_count; index++) check(&watches[index], false);
}

/* By frame pointers, as far as the schedule that runs the system. */
static void walk(struct stack *stack, const uintptr_t *frame) {
  sigjmp_buf here;
  if (sigsetjmp(here, 0) == 0) {
    recovery = &here;
    const uintptr_t *volatile next = frame;
    for (volatile int calls = 0; calls < CALLS_MAX && stack->depth < FRAMES_MAX; calls++) {
      /* The byte before a return address is part of the call. */
      uint64_t address = next[1] - 1 - program_base;
      int64_t function = search(functions, 3, address);
      bool is_known = function >= 0 && address < functions.words[3 * function + 1];
      if (is_known && !functions.words[3 * function + 2]) break;
      if (is_known) stack->frames[stack->depth++] = address;
      if (next[0] <= (uintptr_t)next || next[0] - (uintptr_t)next > 1 << 24) break;
      next = (const uintptr_t *)next[0];
    }
  }
  recovery = NULL;
}

static void note_if_new(const struct stack *stack) {
  uint64_t hash = 1;
  for (int index = 0; index < stack->depth; index++) hash = mix(hash ^ stack->frames[index]);
  uint64_t place = hash % STACKS_MAX;
  while (stacks_seen[place] && stacks_seen[place] != hash) place = (place + 1) % STACKS_MAX;
  if (stacks_seen[place] || stack_count > STACKS_MAX / 2) return;
  stacks_seen[place] = hash, stack_count++;
  bytes_add_array(&records, 2);
  bytes_add_number(&records, hits);
  add_frames(stack, 0);
}

/* It ends with the mutex held. */
static void take_turn(void) {
  static PER_THREAD int id;
  if (!id) id = kernel_thread_id();
  for (;;) {
    mutex_lock(&mutex);
    if (takes_turns || owner == 0 || owner == id || real_now() - owner_seen_at > SILENCE) break;
    mutex_unlock(&mutex);
    threads_locking++;
    kernel_pause(20 * US);
    threads_locking--;
  }
  owner = id;
}

static void end_turn(bool keeps_running) {
  if (!keeps_running) owner = running.depth = 0;
  owner_seen_at = real_now();
  mutex_unlock(&mutex);
}

static void on_breakpoint(int number, siginfo_t *cause, void *context) {
  (void)cause;
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  uint64_t address = registers[REG_RIP] - 1 - program_base;
  int64_t row = search(rows, 2, address);
  if (row < 0 || rows.words[2 * row] != address) return REAL(signal)(number, SIG_DFL), (void)raise(number);
  int saved = errno;
  registers[REG_RIP]--;
  take_turn();
  if (is_armed) {
    check_all();
    if (lifted >= 0) *code_of(lifted) = BREAKPOINT;
    *code_of(lifted = row) = own_bytes[row];
    running = (struct stack){1, rows.words[2 * row + 1], {address}};
    walk(&running, (const uintptr_t *)registers[REG_RBP]);
    hits++;
    note_if_new(&running);
  }
  end_turn(is_armed && running.depth > running.is_leaving);
  errno = saved;
}

static const uint64_t *take_list(struct list *list, const uint64_t *words, int width) {
  *list = (struct list){words[0], words + 1};
  return list->words + width * list->count;
}

void writers_start(void) {
  const uint64_t *words = plan_file("SR_TAPE_WORLD_WATCH");
  struct list values;
  if (!words) return;
  take_list(&rows, take_list(&functions, take_list(&values, take_list(&watched_steps, words, 1), 2), 3), 2);
  if (rows.count == 0) return;
  uintptr_t first = (uintptr_t)code_of(0) / PAGE * PAGE;
  if (mprotect((void *)first, (uintptr_t)code_of(rows.count - 1) + 1 - first, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return;
  own_bytes = malloc(rows.count);
  watches = calloc(values.count + 1, sizeof *watches);
  if (!own_bytes || !watches) abort();
  for (uint64_t row = 0; row < rows.count; row++) own_bytes[row] = *code_of(row);
  for (; watch_count < values.count; watch_count++)
    watches[watch_count] = (struct watch){.entity = values.words[2 * watch_count], .root = values.words[2 * watch_count + 1]};
  REAL(sigaction)(SIGTRAP, &(struct sigaction){.sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO | SA_NODEFER}, NULL);
}

void writers_pass_bevy(void *given, const struct bevy *its_bevy) {
  if (!watches) return;
  take_turn();
  world = given, bevy = its_bevy;
  check_all();
  end_turn(false);
}

void writers_note_move(uint64_t entity, const struct place *caller) {
  for (uint64_t index = 0; index < watch_count && is_armed; index++) {
    if (watches[index].entity != entity) continue;
    take_turn();
    watches[index].moved = *caller;
    check(&watches[index], true);
    end_turn(running.depth > 0);
  }
}

void writers_expect(uint64_t first, uint64_t last) {
  int64_t step = watches ? search(watched_steps, 1, last) : -1;
  bool arms = step >= 0 && watched_steps.words[step] >= first;
  if (arms == is_armed) return;
  take_turn();
  for (uint64_t row = 0; row < rows.count; row++) *code_of(row) = arms ? BREAKPOINT : own_bytes[row];
  is_armed = arms;
  lifted = -1;
  end_turn(false);
}

void writers_send(uint64_t step) {
  if (!watches) return;
  mutex_lock(&mutex);
  bytes_send(&records, "writes", step);
  if (stack_count > 0) memset(stacks_seen, 0, sizeof stacks_seen);
  stack_count = 0;
  mutex_unlock(&mutex);
}
#else
void writers_start(void) {}
void writers_pass_bevy(void *world, const struct bevy *bevy) { (void)world, (void)bevy; }
void writers_note_move(uint64_t entity, const struct place *caller) { (void)entity, (void)caller; }
void writers_expect(uint64_t first, uint64_t last) { (void)first, (void)last; }
void writers_send(uint64_t step) { (void)step; }
#endif
