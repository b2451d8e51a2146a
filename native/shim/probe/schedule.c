/*
 * Changes a schedule at one chosen moment, so that `why` can find the two operations whose order decides a run. From the
 * plan's step on, every atomic operation is a moment too, and the moments are counted as threads go on from them.
 */
#include "probe.h"

/* A late thread's work may be looked for this many steps later. */
enum { FOLLOWED_STEPS = 64 };
/* A thread whose operations are followed cannot be checked for a spin, so it is taken to spin after so many. */
enum { MOMENTS_IN_A_ROW_MAX = 1 << 14 };

int order_fd = -1;
struct cut cut = {.step = NEVER / 2, .seen = NO_MOMENT};

static struct listed {
  uint32_t address;
  bool is_operation;
} listed[FUNCTIONS_MAX];
static int listed_count;
static uint64_t moments;
static struct thread *held;
static bool is_cut, is_released_now, has_released;

void schedule_add_function(uint64_t address, bool is_operation) {
  lists_places |= !is_operation;
  if (listed_count < FUNCTIONS_MAX) listed[listed_count++] = (struct listed){address, is_operation};
}

/* With no place, the program's code has just been opened. */
static void note_entry(struct code_place *place) {
  for (int index = 0; !place && index < listed_count; index++) {
    struct code_place *entry = preemption_read((unsigned char *)program_base + listed[index].address);
    if (entry) *(listed[index].is_operation ? &entry->is_operation : &entry->is_listed) = true;
  }
  if (!place) return preemption_arm_anew();
  stack_here(FUNCTION_ENTRY);
  uint32_t record[] = {current_step(), code.start + place->offset - (unsigned char *)program_base};
  if (current_step() >= 0) raw_syscall(SYS_write, order_fd, (long)record, sizeof record, 0, 0, 0);
}

static void note_stack(enum turn_point point) {
  if (!self->sighting) self->sighting = 1 + report->sighting_count++ % (SIGHTINGS_MAX - 1);
  struct sighting *sighting = &report->sightings[self->sighting];
  sighting->point = point;
  sighting->depth = stack_walk(sighting->frames, SIGHTING_FRAMES_MAX);
}

/* True if the thread may have lost its turn. */
static bool make_cut(void) {
  is_cut = true;
  if (cut.hold == STIRS) turns_stir(cut.seed), preemption_arm_anew();
  else if (cut.seed) turns_fix(cut.seed);
  if (cut.hold == HOLDS_LATE && self == turns.slow) turns_make_late(), held = self;
  if (cut.hold == HOLDS_LAST) turns_rank_last(self), held = self;
  return cut.seed || held;
}

static bool release(void) {
  has_released = true;
  if (turns.late == held) turns.late = NULL;
  else is_released_now = true;
  held->rank = INT64_MAX;
  return true;
}

static bool count_moment(enum turn_point point) {
  static struct thread *last;
  static int in_a_row;
  in_a_row = last == self ? in_a_row + 1 : 0, last = self;
  if (in_a_row == MOMENTS_IN_A_ROW_MAX && (turns.is_stirred || turns.fixed_seed)) return last = NULL, turns_rank_last(self), true;
  if (!is_cut && moments >= cut.moment && (cut.hold != HOLDS_LATE || turns.slow) && make_cut()) return true;
  if (held && !has_released && moments == cut.release) return release();
  if (held && held == self && is_released_now && moments > cut.release) return is_released_now = false, turns_rank_last(self), true;
  if (held && held == self && !has_released) has_released = true, report->held_until = moments;
  if (self && moments == cut.seen) note_stack(point), report->sightings[0] = report->sightings[self->sighting], report->has_sighting = true;
  moments++;
  report->moments = moments;
  return false;
}

static bool proceed(enum turn_point point) {
  if (thread_count > 1) report->has_threads = true;
  if (turns.slow == self && cut.hold != HOLDS_LATE) return turns.slow = NULL, turns_make_late(), true;
  if (current_step() < cut.step) return false;
  bool is_done = is_cut && !is_released_now && (!held || has_released) && (cut.seen == NO_MOMENT || report->has_sighting);
  bool is_over = current_step() > cut.step + (is_cut ? FOLLOWED_STEPS : cut.hold == HOLDS_LATE);
  preemption_follow(!is_done && !is_over);
  if (is_over && !is_cut && cut.seed) return make_cut();
  return !is_done && !is_over && count_moment(point);
}

/* A thread that waits cannot be asked for its stack later. */
static void note_pause(void) {
  if (is_probing && cut.seen != NO_MOMENT && current_step() >= cut.step - 1 && !report->has_sighting) note_stack(AT_WAIT);
}

void schedule_start(void) {
  on_proceed = proceed;
  on_pause = note_pause;
  if (listed_count > 0) on_place = note_entry;
}
