/*
 * In a replay one thread runs at a time: the one with the highest rank. Ranks come from the run's seed, the step and the
 * thread's name, so that a difference in one step does not spread to the next.
 */
#include "../shim.h"

/* Shorter timeouts would have the kernel set its timer anew at each turn. */
#define WATCH_EVERY (5 * MS)
/* Where no thread has been stopped in mid-operation, a long turn is most likely work. */
#define SPIN_PATIENCE (100 * MS)
/* A sparing run stirs this many first steps as others do, and then one in so many. */
enum { FIRST_STEPS = 16, CALM_STEPS_PER_STIR = 16 };

struct turns turns;
bool (*on_proceed)(enum turn_point point);

static struct thread *watcher;
static uint64_t choices, step_seed;
static int64_t lowest_rank;

static uint64_t draw_for(struct thread *thread) { return mix(step_seed ^ mix(thread->name + ++thread->draws)); }

/* In a calm step the thread that woke last goes first. That finishes the update before any work that it left for later. */
static void rank_anew(struct thread *thread) {
  static int64_t latest_rank = INT64_C(1) << 62;
  thread->rank = turns.fixed_seed ? (int64_t)(mix(turns.fixed_seed ^ thread->name) >> 2) : turns.is_stirred ? (int64_t)(draw_for(thread) >> 2) : ++latest_rank;
}

void turns_fix(uint64_t seed) {
  turns.fixed_seed = seed, turns.is_stirred = false;
  for (struct thread *thread = threads; thread; thread = thread->next) rank_anew(thread), thread->rank_before_yield = thread->rank;
}

void turns_begin_step(void) {
  step_seed = mix(settings.schedule_seed ^ mix(is_connected ? steps + 1 : 0));
  bool is_sparing = settings.schedule == SPARING && steps >= FIRST_STEPS;
  bool is_chosen = is_sparing ? step_seed % CALM_STEPS_PER_STIR == 0 : step_seed % 4 != 0;
  turns.is_stirred = is_chosen && settings.schedule != CALM && !turns.fixed_seed;
  turns.seed = step_seed, turns.choices_in_step = 0;
  for (struct thread *thread = threads; thread; thread = thread->next) thread->draws = 0;
  for (struct thread *thread = threads; thread && turns.is_stirred; thread = thread->next) rank_anew(thread);
}

void turns_stir(uint64_t seed) {
  settings.schedule = STIRRED, settings.schedule_seed = seed;
  for (turns_begin_step(); !turns.is_stirred; turns_begin_step()) settings.schedule_seed = mix(settings.schedule_seed);
}

void turns_rank_last(struct thread *thread) { thread->rank = --lowest_rank; }

static struct thread *best_thread(void) {
  struct thread *best = NULL;
  for (struct thread *thread = threads; thread; thread = thread->next)
    if (thread->state == RUNNING && thread != turns.late && (!best || thread->rank > best->rank)) best = thread;
  return best;
}

void turns_pass(void) {
  if (!takes_turns) return;
  turn = best_thread();
  choices++;
  if (turn && turn != self) cores_share_with(turn), thread_rouse(turn);
}

void turns_note_ready(struct thread *thread) {
  thread->state = RUNNING;
  thread->is_resuming = true;
  if (!takes_turns) return thread_rouse(thread);
  rank_anew(thread);
  if (!turn) turns_pass();
}

void turns_end_wait(struct wait *wait, bool has_expired) {
  waits_take_out(wait);
  wait->has_expired = has_expired;
  wait->thread->wait = NULL;
  turns_note_ready(wait->thread);
}

int turns_wake(const void *object, int most) {
  int woken = 0;
  for (; woken < most; woken++) {
    struct wait *chosen = NULL;
    uint64_t seen = 0;
    for (struct wait *wait = waits; wait; wait = wait->next)
      if (wait->object == object && (seen++ == 0 || (turns.is_stirred && takes_turns && self && draw_for(self) % seen == 0))) chosen = wait;
    if (!chosen) break;
    /* An event loop's timers fire on one thread for another. */
    if (self && uses_epoll) chosen->thread->ahead = larger(chosen->thread->ahead, self->ahead);
    if (self) self->yields = 0;
    loop_note_handing_out();
    turns_end_wait(chosen, false);
  }
  return woken;
}

bool turns_wake_ready(void) {
  bool has_woken = false;
  for (struct wait *wait = waits, *next; wait; wait = next) {
    next = wait->next;
    if (!wait->fds) continue;
    /* A thread that polls them itself has the kernel write into its own list. */
    bool is_ready = false;
    for (nfds_t index = 0; index < wait->fd_count && !is_ready; index++) is_ready = kernel_poll(wait->fds[index].fd, wait->fds[index].events, 0);
    if (is_ready) turns_end_wait(wait, false), has_woken = true;
  }
  return has_woken;
}

void turns_make_late(void) { turns.late = self, turns.late_until = now + settings.late_length; }

void turns_end_lateness(void) {
  turns.late = NULL;
  if (!turn) turns_pass();
}

bool turns_allow_self(void) { return self->state == RUNNING && (!takes_turns || turn == self); }

int64_t turns_watch(bool has_just_paused) {
  if (has_just_paused) return watcher = self, WATCH_EVERY;
  if (watcher && watcher != self && watcher != turn && watcher->state != LOOSE) return LONG_PAUSE;
  watcher = self;
  bool is_needed = waits && waits->deadline != NEVER, others_can_run = false;
  for (struct thread *thread = threads; thread; thread = thread->next) {
    others_can_run |= thread != turn && thread->state == RUNNING;
    is_needed |= others_can_run || (thread->wait && thread->wait->fds);
  }
  int64_t patience = !others_can_run ? NEVER : turns.is_stirred || turns.fixed_seed ? MS : SPIN_PATIENCE;
  if (!is_needed || !watch_finds_stuck(turn, choices, patience)) return WATCH_EVERY;
  if (mode == OFF) return 0;
  overlap_cancel();
  turn->state = LOOSE;
  cores_release(turn);
  turns_pass();
  return 0;
}

void turns_note_end(void) {
  overlap_end();
  if (watcher == self) watcher = NULL;
  watch_note_end();
}

bool turns_proceed(enum turn_point point) {
  self->is_resuming = false;
  if (!takes_turns) return true;
  /* libc takes back a thread's memory as it ends. Where the next allocation lies must not depend on how soon. */
  while (watch_sees_ending()) raw_syscall(SYS_sched_yield, 0, 0, 0, 0, 0, 0);
  if (point != AT_OPERATION && point != AFTER_OPERATION) {
    bool is_late = ++turns.choices_in_step == settings.late_choice && steps == settings.late_step && is_connected;
    if (is_late) turns.slow = self;
    if (is_late && !on_proceed) return turns_make_late(), turns_pass(), false;
  }
  if (on_proceed && on_proceed(point)) return turns_pass(), false;
  if (point != AT_OPERATION && point != AFTER_OPERATION) overlap_begin(turns.choices_in_step, turns.is_stirred);
  return true;
}

void turns_offer(enum turn_point point) {
  overlap_end();
  choices++;
  /* With fixed ranks a yield gives the others one move. A lock that is taken for a moment must not decide the order from there on. */
  for (struct thread *thread = threads; thread && turns.fixed_seed && point != AT_YIELD; thread = thread->next)
    if (thread->is_yielding) thread->rank = thread->rank_before_yield;
  if (point == AT_PREEMPTION) turns_rank_last(self);
  /* A third of the stirred steps let each woken thread go first. */
  else if (point == AT_WAKE && turns.is_stirred) step_seed / 64 % 3 == 0 ? turns_rank_last(self) : rank_anew(self);
  else if (point != AT_YIELD && !turns.fixed_seed) return;
  turns_pass();
}
