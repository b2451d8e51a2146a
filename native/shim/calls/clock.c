/* The calls that read the clock. */
#include "../shim.h"

/* The threads that pace the game must read the clock or begin their sleep before another moves it. */
static bool must_wait_for_pacer(void) {
  if (mode == OFF || takes_turns || !self || !clock_is_read_often()) return false;
  return watch_grants_grace(last_woken) || watch_grants_grace(loop_thread);
}

static void let_others_go_first(void) {
  /* This thread may be waiting for one of them, and a new one may be about to sleep. */
  if (takes_turns || has_new_thread) scheduler_give_way(NO_DEADLINES);
  has_new_thread &= self != loop_thread;
  while (must_wait_for_pacer()) {
    self->is_held_up = true;
    unlock(), kernel_pause(CLOCK_UNIT), lock();
    self->is_held_up = false;
  }
  /* The loop is about to send its snapshot, once this thread has blocked. */
  if (loop_thread && loop_thread->wait && loop_thread->wait->gives_way) scheduler_give_way(NO_DEADLINES);
}

/* Without this, a loop that waits by reading the clock would never end. */
static void advance_clock_for_busy_wait(void) {
  if (clock_is_read_often()) let_others_go_first();
  int64_t length = mode == OFF ? NOT_WAITING : clock_busy_wait_length();
  if (length == NOT_WAITING) return;
  if (is_spinning) step_mark(), has_waited = true;
  /* The loop is about to go on, and no moment has come at which every thread was blocked. */
  bool delivers = is_spinning || (is_connected && now + length >= loop_rest_end());
  while (delivers && mode != OFF && inputs_deliver_next(now + length))
    if (inputs_have_waiter()) scheduler_give_way(NO_DEADLINES);
  clock_move_to(now + length);
  if (waits && waits->deadline <= now) scheduler_give_way(now);
}

EXPORT int clock_gettime(clockid_t clock, struct timespec *time) {
  if (!clock_is_held(clock) || (mode == OFF && !is_released)) return real_clock(clock, time);
  int saved = errno;
  if (mode != OFF && clock_count_read(clock_is_wall(clock)) && !is_in_shim) lock(), advance_clock_for_busy_wait(), unlock();
  int64_t held = clock_time(clock);
  *time = to_timespec(held + PROBED(probe_clock_offset(held, clock_is_wall(clock))));
  errno = saved;
  return 0;
}

#ifdef __GLIBC__
#define MAY_BE_NULL(pointer) (*(void *volatile *)&(pointer))
#else
#define MAY_BE_NULL(pointer) (pointer)
#endif

EXPORT int gettimeofday(struct timeval *restrict time, void *restrict zone) {
  struct timespec exact;
  clock_gettime(CLOCK_REALTIME, &exact);
  if (MAY_BE_NULL(time)) *time = (struct timeval){exact.tv_sec, exact.tv_nsec / US};
  if (zone) memset(zone, 0, 2 * sizeof(int));
  return 0;
}

EXPORT time_t time(time_t *seconds) {
  struct timespec exact;
  clock_gettime(CLOCK_REALTIME, &exact);
  return seconds ? (*seconds = exact.tv_sec) : exact.tv_sec;
}
