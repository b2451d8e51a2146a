/*
 * When a wait ends by its deadline. In a replay that is once no thread can run. In a recording it is by the real clock,
 * whatever the threads do. Any waiting thread sees to it, for the wait with the earliest deadline, which leads.
 */
#include "../shim.h"

#define LOOK_AGAIN (250 * US)
#define CONNECT_WAIT SECOND
#define LONG_PAUSE (100 * MS)
/* A real one takes longer, so no wait ends sooner for a spin than it would in play. */
#define YIELD_LENGTH 250
enum { YIELDS_PER_LOOK = 256 };

bool has_outrun, has_moved_past_thread;
void (*on_pause)(void);

/* Before the accept, only the time that the tape has is skipped. */
static bool is_replayed(const struct wait *wait) {
  return mode == STEPPING && (is_connected || wait->deadline / US * US <= settings.before_accept);
}

/* A thread that wakes often must not hold up one that is overdue. */
static int64_t real_time_left(void) {
  int64_t first = NEVER;
  for (const struct wait *wait = waits; wait && wait->deadline != NEVER; wait = wait->next) first = smaller(first, wait->real_deadline);
  return first == NEVER ? NEVER : first - real_now();
}

static bool someone_gives_way(void) {
  for (const struct wait *wait = waits; wait && wait->deadline <= now; wait = wait->next)
    if (wait->gives_way) return true;
  return false;
}

static int64_t expire(struct wait *wait) {
  if (!wait->is_passive && !someone_gives_way()) {
    if (is_connected) step_mark();
    clock_wake(wait->deadline);
    last_woken = wait->thread;
  }
  /* Which of two helpers that are due together goes first is open. Beside the loop or an input, the order must hold. */
  bool are_tied = (turns.is_stirred || turns.fixed_seed) && takes_turns && !loop_has_new_input() && wait->thread != loop_thread && !wait->is_passive;
  int64_t deadline = wait->deadline;
  turns_end_wait(wait, true);
  while (are_tied && waits && waits->deadline == deadline && waits->thread != loop_thread && !waits->is_passive) turns_end_wait(waits, true);
  if (are_tied) turns_pass();
  return 0;
}

/* The clock must stand still for an update that is under way, so only the woken thread sees the later time. */
static int64_t expire_ahead(struct wait *wait) {
  wait->thread->ahead = wait->deadline;
  turns_end_wait(wait, true);
  return 0;
}

/* No input may be put off by a late thread, nor a snapshot that it would write. */
static bool late_thread_is_due(const struct wait *leader) {
  if (leader->gives_way) return now >= turns.late_until;
  if (!loop_is_resting() || (has_writer && !has_sent) || (inputs_have_waiter() && inputs_readable() > 0)) return true;
  return leader->deadline == NEVER ? now >= turns.late_until || !inputs_are_due() : leader->deadline > turns.late_until;
}

/* Until sr-tape has read the port that the server printed, any listener may be the game's. */
static bool awaits_client(void) {
  if (channel_game_port() != 0 && channel_game_port() == accepting_port) return true;
  bool may_accept = accepting_port != 0;
  for (const struct wait *wait = waits; wait; wait = wait->next) may_accept |= wait->fd_count > 0;
  return may_accept && real_now() - listened_at < CONNECT_WAIT;
}

static int64_t pass_before_play(struct wait *leader) {
  /* How soon the replayer connects must not matter. */
  if (mode == STEPPING && awaits_client()) return MS;
  int64_t left = real_time_left();
  return left > 0 ? smaller(left, mode == STEPPING ? MS : NEVER) : expire(leader);
}

static int64_t pass_in_replay(struct wait *leader, bool spins) {
  /* Before the look at the descriptors, since a helper's end may make one ready. */
  bool is_held_back = !leader->gives_way && helpers_hold_back(leader);
  if (turns_wake_ready()) return 0;
  if (!is_connected && !is_replayed(leader)) return pass_before_play(leader);
  enum activity activity = is_held_back ? JUST_WOKEN : watch_activity(0);
  if (activity == JUST_WOKEN) return LOOK_AGAIN;
  if (!takes_turns && turns_wake_ready()) return 0;
  if (turns.late && late_thread_is_due(leader)) return turns_end_lateness(), 0;
  if (someone_gives_way()) return expire(leader);
  if (activity == BUSY && !(loop_is_resting() && (has_sent || !leader->object)) && real_time_left() > 0) return LOOK_AGAIN;
  if ((activity == BUSY || spins) && !loop_is_resting()) return leader->deadline == NEVER ? LOOK_AGAIN : expire_ahead(leader);
  if (is_connected && inputs_deliver_next(leader->deadline)) return 0;
  if (is_connected) unseen_check_for_timers();
  if (leader->deadline != NEVER) return mode == OFF ? 0 : expire(leader);
  is_idle = helper_count == 0;
  channel_check();
  return MS;
}

static bool another_runs(void) {
  for (const struct thread *thread = threads; thread; thread = thread->next)
    if (thread->state == RUNNING) return true;
  return false;
}

static int64_t pass_in_recording(struct wait *leader, bool has_just_paused) {
  if (!is_connected && !leader->gives_way) return pass_before_play(leader);
  int64_t left = real_time_left();
  if (left > 0 && inputs_are_open()) return left;
  bool is_resting = loop_is_resting(), gives_way = someone_gives_way();
  /* Nothing more may come in once the threads have been seen blocked. */
  if (left <= 0 && is_resting && !gives_way) inputs_deliver_next(leader->deadline);
  /* A pool's threads wait many times in an update, which must not cost a look at /proc each. */
  if (left > 0 && !is_resting && has_just_paused && another_runs()) return left;
  int64_t grace = leader->gives_way || leader->deadline == NEVER ? GRACE : smaller(GRACE, leader->length / 2);
  enum activity activity = turns_wake_ready() ? JUST_WOKEN : watch_activity(grace);
  if (activity != JUST_WOKEN && turns_wake_ready()) activity = JUST_WOKEN;
  if (activity == JUST_WOKEN || (activity == BUSY && !is_resting && left > 0))
    return left <= 0 ? LOOK_AGAIN : self == loop_thread ? smaller(left, MS) : left;
  has_outrun |= left <= 0 && activity == BUSY;
  if (gives_way) return expire(leader);
  if (activity == BUSY && !is_resting) return expire_ahead(leader);
  unseen_check_for_timers();
  if (mode == OFF) return 0;
  if (left <= 0) return has_moved_past_thread |= activity == BUSY, expire(leader);
  is_idle = activity == ALL_BLOCKED && helper_count == 0;
  channel_check();
  inputs_open();
  return left;
}

/* Does what is due, and gives the real time after which to look again. */
static int64_t pass_time(bool has_just_paused) {
  if (turn) return turns_watch(has_just_paused);
  if (!waits) return turns.late ? (turns_end_lateness(), 0) : MS;
  return mode == RECORDING ? pass_in_recording(waits, has_just_paused) : pass_in_replay(waits, false);
}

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
    int64_t timeout = pass_time(has_just_paused);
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
    if (is_due) pass_in_replay(waits, true);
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
