/* A thread's side of waiting, yielding and getting its turn. */
#include "../shim.h"

/* A real one takes longer, so no wait ends sooner for a spin than it would in play. */
#define YIELD_LENGTH 250
enum { YIELDS_PER_LOOK = 256 };

void (*on_pause)(void);

/* A wake that did not pass through the shim, as from a signal's handler, shows only in the word. */
static bool was_woken_unseen(const struct wait *wait) { return wait->word && !turn && *wait->word != wait->expected; }

static void wake_changed_words(void) {
  for (struct wait *wait = waits, *next; wait; wait = next) {
    next = wait->next;
    if (was_woken_unseen(wait)) turns_end_wait(wait, false);
  }
}

static void pause_until_allowed(void) {
  for (bool has_just_paused = true; mode != OFF && !turns_allow_self();) {
    int64_t timeout = deadlines_pass(has_just_paused);
    struct wait *wait = self->wait;
    if (timeout == 0 || mode == OFF || turns_allow_self()) continue;
    /* Each thread looks at its own deadline, so that not all of them wake for each. */
    if (mode == RECORDING && timeout > MS) timeout = wait && wait->deadline != NEVER ? wait->real_deadline - real_now() : NEVER;
    /* A thread that polls cannot be roused. */
    bool polls = wait && wait->fds && !turn;
    int64_t longest = !polls ? LONG_PAUSE : mode == STEPPING ? MS : wait->deadline == NEVER ? 20 * MS : 5 * MS;
    bool is_ready = thread_pause(smaller(timeout, longest), polls ? wait : NULL);
    has_just_paused = false;
    if (!wait || !self->wait) continue;
    /* A replay's sleeps take no time, so no signal could come in the same one again. */
    bool is_interrupted = wait->had_signal && (wait->fds || (mode == RECORDING && !wait->object && !wait->is_passive));
    if (wait->had_signal && !is_interrupted) wait->had_signal = false, wake_changed_words();
    if (self->wait && (is_ready || is_interrupted || was_woken_unseen(wait))) turns_end_wait(wait, false);
    if (is_interrupted) wake_changed_words();
  }
}

static void await_turn(enum turn_point point) {
  if (on_pause && !turns_allow_self()) on_pause();
  do pause_until_allowed();
  while (mode != OFF && !turns_proceed(point));
}

void scheduler_enter(void) {
  if (!self) {
    self = thread_add(thread_name);
    self->id = kernel_thread_id(), self->handle = pthread_self();
  } else if (self->state != LOOSE) return;
  has_loose_thread |= takes_turns && thread_count > 1;
  turns_note_ready(self);
  await_turn(AT_WAKE);
}

void scheduler_start_thread(void) { await_turn(AT_WAKE); }

void scheduler_end_thread(void) {
  scheduler_enter();
  turns_note_end();
  turns_wake(self, INT32_MAX);
  if (loop_thread == self) loop_thread = NULL;
  if (last_woken == self) last_woken = NULL;
  thread_remove(self);
  self = NULL;
  turns_pass();
  /* Somebody must see to the time, or watch the next thread. */
  struct thread *other = threads == turn && turn ? turn->next : threads;
  if (other) thread_rouse(waits && !turn ? waits->thread : other);
}

void scheduler_offer_turn(enum turn_point point) {
  if (!takes_turns || mode == OFF) return;
  scheduler_enter();
  if (!takes_turns) return;
  turns_offer(point);
  await_turn(point);
}

static bool others_spin(void) {
  for (struct thread *thread = threads; thread; thread = thread->next)
    if (thread != self && thread->state == RUNNING && thread != turns.late && !(thread->is_yielding && thread->yields >= YIELDS_TO_SPIN))
      return false;
  return true;
}

void scheduler_yield(void) {
  static uint64_t moves;
  static int64_t spun;
  scheduler_enter();
  if (moves != clock_moves) moves = clock_moves, spun = 0;
  if (++self->yields >= YIELDS_TO_SPIN && others_spin()) {
    spun += YIELD_LENGTH;
    if (self->yields % YIELDS_PER_LOOK != 0) return;
    bool is_due = waits && now + spun >= (waits->deadline == NEVER ? now + MS : waits->deadline);
    if (is_due) deadlines_pass_for_spin();
    else if (!turns_wake_ready() && turns.late && !loop_is_resting()) turns_end_lateness();
  }
  self->rank_before_yield = self->rank;
  turns_rank_last(self);
  self->is_yielding = true;
  scheduler_offer_turn(AT_YIELD);
  if (turns.fixed_seed && self->rank < 0) self->rank = self->rank_before_yield;
  self->is_yielding = false;
}

static int64_t real_deadline_of(const struct wait *wait) {
  static PER_THREAD int64_t last_deadline, last_real_deadline;
  if (wait->deadline == NEVER || wait->gives_way) return wait->deadline == NEVER ? NEVER : 0;
  bool is_sleep = !wait->object && !wait->fds;
  int64_t real_deadline = real_now() + wait->length;
  /* A wait for an event is begun again after each event. */
  if ((!is_sleep || wait->is_resumed) && wait->deadline == last_deadline) real_deadline = last_real_deadline;
  /* A loop that works out its sleep from a still clock has not taken its own work off. */
  if (is_connected && clock_was_just_read() && !wait->is_resumed && (is_sleep || (has_sent && (self == loop_thread || wait->fds))))
    real_deadline = smaller(real_deadline, wait->deadline);
  last_deadline = wait->deadline;
  return last_real_deadline = real_deadline;
}

bool scheduler_wait(struct wait *wait) {
  scheduler_enter();
  wait->thread = self;
  wait->length = wait->deadline - thread_now();
  wait->real_deadline = real_deadline_of(wait);
  wait->is_poll = loop_may_poll(wait, clock_slept_this_step());
  wait->may_be_cut = wait->is_poll && !wait->object && !wait->fds && (has_just_handed_out || threads_another_runs());
  if (self == loop_thread) step_length_note_wait(wait);
  has_waited |= !wait->gives_way && (wait->deadline != NEVER || wait->fds);
  runs_the_loop |= wait->deadline != NEVER && !wait->is_passive;
  if (self->is_cancelled && !wait->is_passive) return self->is_cancelled = false, wait->had_signal = true;
  if (mode == OFF) return true;
  waits_add(wait);
  self->wait = wait, self->state = WAITING, self->is_busy = false, self->yields = 0;
  if (takes_turns) overlap_end(), turns_pass();
  await_turn(AT_WAIT);
  if (self->wait) turns_end_wait(wait, false);
  if (!wait->gives_way) loop_note_resume(wait);
  watch_note_wake();
  return !wait->has_expired;
}

void scheduler_give_way(int64_t to_deadline) {
  bool is_needed = waits && waits->deadline <= to_deadline;
  for (struct thread *thread = threads; thread; thread = thread->next)
    is_needed |= thread != self && (thread->state != WAITING || thread->wait->fds);
  if (!is_needed) return;
  watch_renew_grace();
  scheduler_wait(&(struct wait){.deadline = to_deadline, .is_passive = true, .gives_way = true});
}
