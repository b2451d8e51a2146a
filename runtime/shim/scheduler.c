/*
 * Time moves on only when every thread is blocked. The wait with the earliest deadline leads: it sees to that,
 * lets the inputs in, moves the clock to its deadline and returns.
 */
#include "shim.h"
#include <limits.h>
#include <sched.h>

/* How much CPU time the other threads get before time moves on without them. After a snapshot, play is waiting. */
#define BUDGET (2 * SECOND)
#define BUDGET_IN_PLAY (5 * MS)
enum { YIELDS = 16 };

/* Earliest first. */
static struct wait *waits;
/* Counts each wait that begins or ends. */
static uint64_t changes;
static pthread_t last_woken;

void scheduler_forget(void) { waits = NULL; }

static void rouse(struct wait *wait) {
  wait->wakes++;
  if (wait->futex) raw_syscall(SYS_futex, (long)wait->futex, FUTEX_WAKE | FUTEX_PRIVATE_FLAG, INT_MAX, 0, 0, 0);
}

void scheduler_rouse(void) {
  for (struct wait *wait = waits; wait; wait = wait->next)
    if (mode == OFF || wait->deadline <= now) rouse(wait);
}

static void add(struct wait *wait) {
  struct wait **place = &waits;
  while (*place && (*place)->deadline <= wait->deadline && (*place)->deadline != NEVER) place = &(*place)->next;
  wait->next = *place;
  *place = wait;
  changes++;
}

static void take_out(struct wait *wait) {
  struct wait **place = &waits;
  while (*place && *place != wait) place = &(*place)->next;
  if (*place) *place = wait->next;
  changes++;
}

/* A writer thread sends while the loop is already asleep. Its sleep still counts from the snapshot. */
void scheduler_postpone_loop(int64_t length) {
  for (struct wait *wait = waits; wait; wait = wait->next) {
    if (wait->attempt || !pthread_equal(wait->thread, last_woken)) continue;
    take_out(wait);
    wait->deadline += length;
    return add(wait);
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

static int64_t real_time_left(const struct wait *leader) {
  if (leader->deadline == NEVER) return NEVER;
  if (mode == STEPPING && (is_connected || leader->deadline / US * US <= settings.before_accept)) return 0;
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
  else if (threads_exceed(patience)) threads_ignore_busy();
  if (patience->tries >= YIELDS) return block_for(wait, smaller(patience->tries * 4 * US, MS));
  unlock();
  sched_yield();
  lock();
  return block_for(wait, 0);
}

static enum turn lead(struct wait *wait, struct patience *patience) {
  int64_t left = real_time_left(wait);
  bool is_due = left <= 0;
  if (!is_connected) return is_due ? DEADLINE : block_for(wait, smaller(left, slice_of(wait)));
  if (!is_due && inputs_are_open()) return block_for(wait, smaller(left, wait->futex ? left : 50 * MS));
  if (is_due && patience->cpu_at_start == NEVER && !is_spinning) patience->tries = 0;
  /* Nothing more may come in once the threads have been seen blocked. */
  if (is_due && mode == RECORDING) inputs_deliver_before(wait->deadline);
  if (!threads_are_blocked(patience)) return wait_for_threads(wait, patience, is_due);
  /* The last thread to block may have caused this wait's own event. */
  uint64_t changes_before = changes;
  if (wait->attempt && block(wait, 0)) return EVENT;
  if (changes != changes_before || mode == OFF) return AGAIN;
  if (mode == STEPPING && inputs_deliver_before(wait->deadline)) return AGAIN;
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
  int moves_overdue = 0;
  enum turn turn = AGAIN;
  while (turn == AGAIN && mode != OFF) {
    if (moves != clock_moves) {
      patience = (struct patience){0};
      moves = clock_moves;
      /* Beside a loop that never blocks, a wait ends once the clock has passed it. */
      if (wait->deadline <= now && (is_spinning || ++moves_overdue > 1)) return DEADLINE;
    }
    turn = wait == waits ? lead(wait, &patience) : block_for(wait, slice_of(wait));
  }
  if (turn == DEADLINE) {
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
  wait->thread = pthread_self();
  lock();
  /* A wait for an event is begun again after each event, so its deadline must not count from the call. */
  bool counts_from_call = wait->deadline != NEVER && (!wait->attempt || mode == STEPPING);
  wait->real_deadline = counts_from_call ? real_now() + wait->deadline - now : wait->deadline;
  has_waited = true;
  runs_the_loop |= wait->deadline != NEVER;
  add(wait);
  if (wait != waits) rouse(waits);
  enum turn turn = take_turns(wait);
  int saved = errno;
  bool led = wait == waits;
  take_out(wait);
  if (led && waits) rouse(waits);
  unlock();
  pthread_setcancelstate(cancel_state, NULL);
  errno = saved;
  return turn == EVENT;
}
