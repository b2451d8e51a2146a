/*
 * When a wait ends by its deadline. In a replay that is once no thread can run. In a recording it is by the real clock,
 * whatever the threads do. Any waiting thread sees to it, for the wait with the earliest deadline, which leads.
 */
#include "../shim.h"

#define LOOK_AGAIN (250 * US)
#define CONNECT_WAIT SECOND

bool has_outrun;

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

static void move_clock_for(const struct wait *wait) {
  bool is_work = is_connected && loop_awaits_work(wait);
  if (is_connected) step_mark();
  if (is_work) step_length_require();
  if (is_connected && wait->thread == loop_thread) is_work = step_length_note_expiry(is_work);
  clock_wake(wait->deadline, is_work);
  last_woken = wait->thread;
}

static int64_t expire(struct wait *wait) {
  if (!wait->is_passive && !someone_gives_way()) move_clock_for(wait);
  /* Which of two helpers that are due together goes first is open. Beside the loop or an input, the order must hold. */
  bool are_tied = (turns.is_stirred || turns.fixed_seed) && takes_turns && !loop_relies_on_order() && wait->thread != loop_thread && !wait->is_passive;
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
  bool awaits_input = leader->deadline == NEVER || ((leader->object || leader->fds) && leader->length > settings.late_length);
  return awaits_input ? now >= turns.late_until || !inputs_are_due() : leader->deadline > turns.late_until;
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

/* The recorded update may have found the work done without this sleep, and the clock cannot go back afterwards. */
static bool cut_poll(void) {
  struct wait *wait = loop_thread ? loop_thread->wait : NULL;
  if (!wait || !wait->may_be_cut || has_sent || turns.late || wait->deadline - now <= clock_work_left()) return false;
  waits_take_out(wait);
  wait->deadline = now + clock_work_left(), wait->may_be_cut = false;
  return waits_add(wait), true;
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
  if (activity == BUSY && !(loop_is_resting() && (has_sent || !(leader->object || leader->is_poll))) && real_time_left() > 0) return LOOK_AGAIN;
  if ((activity == BUSY || spins) && !loop_is_resting()) return leader->deadline == NEVER ? LOOK_AGAIN : expire_ahead(leader);
  has_rested |= is_connected && loop_is_resting();
  if (is_connected && (cut_poll() || inputs_deliver_next(leader->deadline))) return 0;
  if (is_connected) unseen_check_for_timers();
  if (leader->deadline != NEVER) return mode == OFF ? 0 : expire(leader);
  is_idle = helper_count == 0;
  channel_check();
  return MS;
}

static int64_t pass_in_recording(struct wait *leader, bool has_just_paused) {
  if (!is_connected && !leader->gives_way) return pass_before_play(leader);
  int64_t left = real_time_left();
  if (left > 0 && inputs_are_open()) return left;
  bool is_resting = loop_is_resting(), gives_way = someone_gives_way();
  /* Nothing more may come in once the threads have been seen blocked. */
  if (left <= 0 && is_resting && !gives_way) inputs_deliver_next(leader->deadline);
  /* A pool's threads wait many times in an update, which must not cost a look at /proc each. */
  if (left > 0 && !is_resting && has_just_paused && threads_another_runs()) return left;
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
  if (left <= 0 && activity == BUSY) step_length_require(), leader->is_poll |= leader->object || leader->fds || has_handed_out;
  if (left <= 0) return expire(leader);
  is_idle = activity == ALL_BLOCKED && helper_count == 0;
  channel_check();
  inputs_open();
  return left;
}

int64_t deadlines_pass(bool has_just_paused) {
  if (turn) return turns_watch(has_just_paused);
  if (!waits) return turns.late ? (turns_end_lateness(), 0) : MS;
  return mode == RECORDING ? pass_in_recording(waits, has_just_paused) : pass_in_replay(waits, false);
}

void deadlines_pass_for_spin(void) { pass_in_replay(waits, true); }
