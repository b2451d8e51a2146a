/* Rust's locks, channels and parking come this way, and so may its entropy. The shim keeps a futex's waiters itself. */
#include "../shim.h"
#include <sched.h>
#include <stdarg.h>

static clockid_t clock_of(int operation) { return operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC; }

static long wait_on(_Atomic uint32_t *word, int operation, uint32_t expected, const struct timespec *time) {
  struct wait wait = {.deadline = NEVER, .object = word, .word = word, .expected = expected};
  bool is_relative = (operation & FUTEX_CMD_MASK) == FUTEX_WAIT;
  if (time) wait.deadline = is_relative ? deadline_after(from_timespec(time)) : clock_deadline(clock_of(operation), time);
  int saved = errno;
  lock();
  scheduler_enter();
  int error = *word != expected ? EAGAIN : wait.deadline > thread_now() && scheduler_wait(&wait) ? 0 : ETIMEDOUT;
  unlock();
  errno = error ? error : saved;
  return error ? -1 : 0;
}

static int wake(_Atomic uint32_t *word, int most) {
  int saved = errno;
  lock();
  int woken = turns_wake(word, most);
  /* The others have not missed a wake. */
  for (struct wait *wait = waits; wait; wait = wait->next)
    if (wait->word == word) wait->expected = *word;
  if (woken > 0) scheduler_offer_turn(AT_WAKE);
  unlock();
  errno = saved;
  return woken;
}

EXPORT long syscall(long number, ...) {
  long argument[6];
  va_list list;
  va_start(list, number);
  for (int index = 0; index < 6; index++) argument[index] = va_arg(list, long);
  va_end(list);
  if (number == SYS_getrandom) return getrandom((void *)argument[0], argument[1], argument[2]);
  if (number == SYS_sched_yield) return sched_yield();
  int command = number == SYS_futex ? argument[1] & FUTEX_CMD_MASK : -1;
  const struct timespec *time = (void *)argument[3];
  bool is_for_any = (uint32_t)argument[5] == FUTEX_BITSET_MATCH_ANY, is_private = argument[1] & FUTEX_PRIVATE_FLAG;
  bool waits = command == FUTEX_WAIT || (command == FUTEX_WAIT_BITSET && is_for_any);
  /* Another process may wake one that is not private, so that is left to the kernel unless it has a deadline. */
  if (waits && holds_waits() && (time ? is_length(time) : is_private)) return wait_on((void *)argument[0], argument[1], argument[2], time);
  int woken = (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) && holds_waits() ? wake((void *)argument[0], argument[2]) : 0;
  if (woken > 0 && (int)(argument[2] -= woken) == 0) return woken;
  struct timespec room;
  if (command == FUTEX_WAIT_BITSET) argument[3] = (long)clock_for_kernel(clock_of(argument[1]), time, &room);
  long result = raw_syscall(number, argument[0], argument[1], argument[2], argument[3], argument[4], argument[5]);
  return result < 0 ? result : result + woken;
}
