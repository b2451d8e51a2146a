/* Sleeps. Each becomes a wait of the scheduler's. */
#include "../shim.h"

static int sleep_until(int64_t deadline) {
  int saved = errno;
  struct wait wait = {.deadline = deadline};
  lock();
  bool is_cut_short = deadline > thread_now() && scheduler_wait(&wait);
  unlock();
  /* The shim has quit. */
  while (is_cut_short && real_now() < wait.real_deadline) kernel_pause(smaller(wait.real_deadline - real_now(), SECOND));
  errno = saved;
  return 0;
}

EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
  struct timespec room;
  if (!holds_waits() || !clock_is_held(clock) || !is_length(time))
    return REAL(clock_nanosleep)(clock, flags, flags & TIMER_ABSTIME ? clock_for_kernel(clock, time, &room) : time, left);
  return sleep_until(flags & TIMER_ABSTIME ? clock_deadline(clock, time) : deadline_after(from_timespec(time)));
}

EXPORT int nanosleep(const struct timespec *time, struct timespec *left) {
  return holds_waits() && is_length(time) ? sleep_until(deadline_after(from_timespec(time))) : REAL(nanosleep)(time, left);
}

EXPORT int usleep(useconds_t length) { return holds_waits() ? sleep_until(deadline_after(length * US)) : REAL(usleep)(length); }
EXPORT unsigned sleep(unsigned length) { return holds_waits() ? (unsigned)sleep_until(deadline_after(length * SECOND)) : REAL(sleep)(length); }
