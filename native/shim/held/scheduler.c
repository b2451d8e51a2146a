/*
 * Time moves on only when every thread is blocked. The wait with the earliest deadline leads: it sees to that,
 * lets the inputs in, moves the clock to its deadline and returns.
 */
#include "../shim.h"
#include <sched.h>

/* How much CPU time the other threads get before time moves on without them. After a snapshot, play is waiting. */
#define BUDGET (2 * SECOND)
#define BUDGET_IN_PLAY (5 * MS)
#define OVERDUE_BUDGET (2 * MS)
enum { YIELDS = 16, OVERDUE_TRIES_MAX = 10000 };

bool has_sent_since_wake;

/* One at a time, and each to its next wait, so that the caller finds the same in every run. */
void scheduler_end_overdue_waits(void) {
  for (int tries = 0; mode != OFF && waits && waits->deadline <= now && tries < OVERDUE_TRIES_MAX; tries++) {
    waits->is_overdue = true;
    waits_rouse(waits);
    uint64_t changes_before = wait_changes;
    threads_give_way(tries);
    if (wait_changes != changes_before) threads_settle(OVERDUE_BUDGET);
  }
}

/* Lets go of the lock for up to `timeout` of real time, and says whether the wait's own event came. */
static bool block(struct wait *wait, int64_t timeout) {
  unsigned wakes = wait->wakes;
  struct timespec length = to_timespec(timeout = larger(timeout, 0));
  bool came = false;
  unlock();
  if (wait->attempt) came = wait->attempt(wait, timeout);
  else if (timeout > 0) raw_syscall(SYS_futex, (long)&wait->wakes, FUTEX_WAIT | FUTEX_PRIVATE_FLAG, wakes, (long)&length, 0, 0);
  lock();
  return came;
}

/* How long a wait may go without a look at the list. Only a futex can be roused. */
static int64_t slice_of(const struct wait *wait) { return wait->futex ? 50 * MS : mode == STEPPING ? MS : 5 * MS; }

/* Before the accept, only the time that the tape has is skipped. */
static bool is_replayed(const struct wait *wait) {
  return mode == STEPPING && (is_connected || wait->deadline / US * US <= settings.before_accept);
}

static int64_t real_time_left(const struct wait *leader) {
  if (leader->deadline == NEVER) return NEVER;
  if (is_replayed(leader)) return 0;
  /* How soon the replayer connects must not matter. */
  if (mode == STEPPING && channel_game_port() != 0 && channel_game_port() == accepting_port) return NEVER;
  /* A thread that wakes often must not hold up one that is overdue. */
  int64_t first = NEVER;
  for (const struct wait *wait = waits; wait; wait = wait->next) first = smaller(first, wait->real_deadline);
  return first - real_now();
}

enum turn { AGAIN, EVENT, DEADLINE };

static enum turn block_for(struct wait *wait, int64_t timeout) { return block(wait, timeout) ? EVENT : AGAIN; }

static enum turn wait_for_threads(struct wait *wait, struct patience *patience, bool is_due) {
  patience->budget = mode == RECORDING && has_sent_since_wake ? BUDGET_IN_PLAY : BUDGET;
  if (!is_due || is_spinning) patience->cpu_at_start = NEVER;
  else if (threads_exceed(patience)) threads_ignore_busy(patience->budget);
  /* A wait that is not due most likely belongs to a reader, beside a loop that is at work. */
  if (!is_due) return block_for(wait, MS >> larger(0, 2 * (3 - patience->tries)));
  if (patience->tries >= YIELDS) return block_for(wait, smaller(patience->tries * 4 * US, MS));
  unlock();
  sched_yield();
  lock();
  return block_for(wait, 0);
}

static enum turn take_lead(struct wait *wait, struct patience *patience) {
  int64_t left = real_time_left(wait);
  bool is_due = left <= 0;
  if (!is_connected && !is_replayed(wait)) return is_due ? DEADLINE : block_for(wait, smaller(left, slice_of(wait)));
  if (!is_due && inputs_are_open()) return block_for(wait, smaller(left, wait->futex ? left : 50 * MS));
  /* Two threads that keep looking whether the other is blocked each find it running. */
  if (threads_settling > 0) return leader_has_paused = true, block_for(wait, MS);
  if (is_due && patience->cpu_at_start == NEVER && !is_spinning) patience->tries = 0;
  /* Before the look at the threads, since a helper's end may wake one. */
  if (is_due && mode == STEPPING && helpers_hold_back(wait)) return block_for(wait, MS);
  /* Nothing more may come in once the threads have been seen blocked. */
  if (is_due && mode == RECORDING) inputs_deliver_next(wait->deadline);
  if (!threads_are_blocked(patience)) return wait_for_threads(wait, patience, is_due);
  /* The last thread to block may have caused this wait's own event. */
  uint64_t changes_before = wait_changes;
  if (wait->attempt && block(wait, 0)) return EVENT;
  if (wait_changes != changes_before || mode == OFF) return AGAIN;
  if (!is_connected || wait->is_turn) return DEADLINE;
  if (mode == STEPPING && inputs_deliver_next(wait->deadline)) return AGAIN;
  unseen_check_for_timers();
  if (mode == OFF) return AGAIN;
  if (is_due) return DEADLINE;
  is_idle = true;
  channel_check();
  if (mode == STEPPING) return block_for(wait, 20 * MS);
  inputs_open();
  return AGAIN;
}

static enum turn take_turns(struct wait *wait) {
  struct patience patience = {0};
  uint64_t moves = clock_moves;
  enum turn turn = AGAIN;
  while (turn == AGAIN && mode != OFF) {
    if (moves != clock_moves) {
      patience = (struct patience){0};
      moves = clock_moves;
    }
    if (wait->is_overdue) return DEADLINE;
    turn = wait == waits ? take_lead(wait, &patience) : block_for(wait, slice_of(wait));
  }
  if (turn == DEADLINE && !wait->is_passive) {
    if (is_connected) step_mark();
    clock_wake(wait->deadline);
    has_sent_since_wake = false;
    last_woken = wait->thread;
  }
  while (turn == AGAIN) {
    int64_t left = wait->real_deadline - real_now();
    turn = left <= 0 ? DEADLINE : block_for(wait, smaller(left, SECOND));
  }
  return turn;
}

bool wait_for(struct wait *wait) {
  /* A thread that was cancelled here would leave its wait in the list. */
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  if (!wait->attempt) wait->futex = &wait->wakes;
  wait->thread = kernel_thread_id();
  lock();
  /* A wait for an event is begun again after each event, so its deadline must not count from the call. */
  bool counts_from_call = wait->deadline != NEVER && (!wait->attempt || mode == STEPPING);
  wait->real_deadline = counts_from_call ? real_now() + wait->deadline - now : wait->deadline;
  /* A loop that works out its sleep from a still clock has not taken its own work off. */
  if (is_connected && clock_was_just_read()) wait->real_deadline = smaller(wait->real_deadline, wait->deadline);
  has_waited = true;
  runs_the_loop |= wait->deadline != NEVER && !wait->is_passive;
  waits_add(wait);
  if (wait != waits) waits_rouse(waits);
  enum turn turn = take_turns(wait);
  int saved = errno;
  bool led = wait == waits;
  waits_take_out(wait);
  if (led && waits) waits_rouse(waits);
  unlock();
  pthread_setcancelstate(cancel_state, NULL);
  errno = saved;
  return turn == EVENT;
}
