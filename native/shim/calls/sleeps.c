/* Sleeps. Each becomes a wait of the scheduler's. */
#include "../shim.h"

/* Gives what is left of it after a signal, and otherwise 0. */
static int64_t sleep_for(int64_t length, int64_t deadline) {
  static PER_THREAD int64_t left, cut_deadline;
  int saved = errno;
  /* The clock has stood still, so the rest of a sleep must still end where the whole would have. */
  struct wait wait = {.deadline = left > 0 && length == left ? cut_deadline : deadline};
  wait.is_resumed = left > 0 && wait.deadline == cut_deadline;
  lock();
  bool is_cut_short = wait.deadline > thread_now() && scheduler_wait(&wait);
  unlock();
  pthread_testcancel();
  /* The shim has quit. */
  while (is_cut_short && !wait.had_signal && real_now() < wait.real_deadline) kernel_pause(smaller(wait.real_deadline - real_now(), SECOND));
  errno = saved;
  cut_deadline = wait.deadline;
  return left = is_cut_short && wait.had_signal ? larger(smaller(wait.real_deadline - real_now(), length), 1) : 0;
}

static int error_of_sleep(int64_t length, int64_t deadline, struct timespec *left) {
  int64_t rest = sleep_for(length, deadline);
  if (rest > 0 && left) *left = to_timespec(rest);
  return rest > 0 ? EINTR : 0;
}

EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
  struct timespec room;
  if (!holds_waits() || !clock_is_held(clock) || !is_length(time))
    return REAL(clock_nanosleep)(clock, flags, flags & TIMER_ABSTIME ? clock_for_kernel(clock, time, &room) : time, left);
  if (flags & TIMER_ABSTIME) return error_of_sleep(NEVER, clock_deadline(clock, time), NULL);
  return error_of_sleep(from_timespec(time), deadline_after(from_timespec(time)), left);
}

EXPORT int nanosleep(const struct timespec *time, struct timespec *left) {
  if (!holds_waits() || !is_length(time)) return REAL(nanosleep)(time, left);
  return clock_nanosleep(CLOCK_MONOTONIC, 0, time, left) == 0 ? 0 : (errno = EINTR, -1);
}

EXPORT int usleep(useconds_t length) {
  struct timespec time = to_timespec(length * US);
  return nanosleep(&time, NULL);
}

EXPORT unsigned sleep(unsigned length) {
  struct timespec time = {length, 0};
  return nanosleep(&time, &time) == 0 ? 0 : time.tv_sec;
}
