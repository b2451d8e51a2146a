/* Sleeps, and waits for another thread with a timeout. Each becomes a wait of the scheduler's. */
#include "../shim.h"
#include <semaphore.h>
#include <stdarg.h>

static bool is_length(const struct timespec *time) {
  return time && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < SECOND;
}

/* A clock that has been let go runs on from where it was, so a deadline on it is not the kernel's. */
static const struct timespec *on_kernel_clock(clockid_t clock, const struct timespec *time, struct timespec *room) {
  if (!is_released || !clock_is_held(clock) || !is_length(time) || from_timespec(time) == NEVER) return time;
  *room = to_timespec(larger(0, from_timespec(time) - clock_time(clock) + kernel_clock(clock)));
  return room;
}

static int sleep_until(int64_t deadline) {
  int saved = errno;
  if (deadline > now) wait_for(&(struct wait){.deadline = deadline});
  errno = saved;
  return 0;
}

EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
  struct timespec room;
  if (!holds_waits() || !clock_is_held(clock) || !is_length(time))
    return REAL(clock_nanosleep)(clock, flags, flags & TIMER_ABSTIME ? on_kernel_clock(clock, time, &room) : time, left);
  return sleep_until(flags & TIMER_ABSTIME ? clock_deadline(clock, time) : deadline_after(from_timespec(time)));
}

EXPORT int nanosleep(const struct timespec *time, struct timespec *left) {
  return holds_waits() && is_length(time) ? sleep_until(deadline_after(from_timespec(time))) : REAL(nanosleep)(time, left);
}

EXPORT int usleep(useconds_t length) { return holds_waits() ? sleep_until(now + length * US) : REAL(usleep)(length); }
EXPORT unsigned sleep(unsigned length) { return holds_waits() ? (unsigned)sleep_until(now + length * SECOND) : REAL(sleep)(length); }

struct futex_wait {
  struct wait wait;
  _Atomic uint32_t *word;
  uint32_t expected;
  int flags;
  long result;
};

static bool attempt_futex(struct wait *wait, int64_t timeout) {
  struct futex_wait *own = (struct futex_wait *)wait;
  struct timespec length = to_timespec(timeout);
  unsigned wakes = wait->wakes;
  if (timeout == 0) return *own->word != own->expected;
  own->result = raw_syscall(SYS_futex, (long)own->word, FUTEX_WAIT | own->flags, own->expected, (long)&length, 0, 0);
  if (own->result < 0 && errno == ETIMEDOUT) return own->result = 0, false;
  /* The scheduler's own wake is not the caller's event. */
  return own->result < 0 || wakes == wait->wakes || *own->word != own->expected;
}

static clockid_t clock_of_futex(int operation) { return operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC; }

static long wait_on_futex(long word, int operation, uint32_t expected, const struct timespec *time) {
  bool is_relative = (operation & FUTEX_CMD_MASK) == FUTEX_WAIT;
  int flags = operation & FUTEX_PRIVATE_FLAG;
  struct futex_wait own = {.word = (void *)word, .expected = expected, .flags = flags};
  own.wait.deadline = is_relative ? deadline_after(from_timespec(time)) : clock_deadline(clock_of_futex(operation), time);
  own.wait.attempt = attempt_futex;
  own.wait.futex = flags ? (void *)word : NULL;
  if (own.wait.deadline > now ? wait_for(&own.wait) : attempt_futex(&own.wait, 0)) return own.result;
  errno = ETIMEDOUT;
  return -1;
}

ssize_t getrandom(void *to, size_t size, unsigned flags);

/* Rust's Condvar and park_timeout come this way, and so may its entropy. */
EXPORT long syscall(long number, ...) {
  long argument[6];
  va_list list;
  va_start(list, number);
  for (int index = 0; index < 6; index++) argument[index] = va_arg(list, long);
  va_end(list);
  int command = argument[1] & FUTEX_CMD_MASK;
  bool waits = command == FUTEX_WAIT || (command == FUTEX_WAIT_BITSET && (uint32_t)argument[5] == FUTEX_BITSET_MATCH_ANY);
  if (number == SYS_futex && waits && holds_waits() && is_length((void *)argument[3]))
    return wait_on_futex(argument[0], argument[1], argument[2], (void *)argument[3]);
  struct timespec room;
  if (number == SYS_futex && command == FUTEX_WAIT_BITSET)
    argument[3] = (long)on_kernel_clock(clock_of_futex(argument[1]), (void *)argument[3], &room);
  if (number == SYS_getrandom) return getrandom((void *)argument[0], argument[1], argument[2]);
  return raw_syscall(number, argument[0], argument[1], argument[2], argument[3], argument[4], argument[5]);
}

/* A condition variable with its mutex, or else a semaphore. */
struct thread_wait {
  struct wait wait;
  void *object;
  pthread_mutex_t *mutex;
  clockid_t clock;
  bool names_clock;
  unsigned signals;
  int result;
};

#if defined(__GLIBC__) && defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
/* dlsym may give an older version, with another layout. But dlvsym would go round a sanitizer. */
#define REAL_COND(name)                                        \
  ({                                                           \
    static void *_Atomic next;                                 \
    if (!next) next = dlvsym(RTLD_NEXT, #name, "GLIBC_2.3.2"); \
    (__typeof__(&name))(void *)next;                           \
  })
#else
#define REAL_COND REAL
#endif

/* libc forgets a signal that comes between two attempts of a wait, so they are counted here. */
static atomic_uint *signals_of(void *condition) {
  static atomic_uint counts[512];
  return &counts[(uintptr_t)condition / 8 % 512];
}

EXPORT int pthread_cond_signal(pthread_cond_t *condition) {
  ++*signals_of(condition);
  return REAL_COND(pthread_cond_signal)(condition);
}

EXPORT int pthread_cond_broadcast(pthread_cond_t *condition) {
  ++*signals_of(condition);
  return REAL_COND(pthread_cond_broadcast)(condition);
}

int pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *);
int sem_clockwait(sem_t *, clockid_t, const struct timespec *);

static int wait_in_libc(const struct thread_wait *own, const struct timespec *time) {
  if (own->mutex && own->names_clock) return REAL(pthread_cond_clockwait)(own->object, own->mutex, own->clock, time);
  if (own->mutex) return REAL_COND(pthread_cond_timedwait)(own->object, own->mutex, time);
  int failed = own->names_clock ? REAL(sem_clockwait)(own->object, own->clock, time) : REAL(sem_timedwait)(own->object, time);
  return failed ? errno : 0;
}

static bool attempt_in_libc(struct wait *wait, int64_t timeout) {
  struct thread_wait *own = (struct thread_wait *)wait;
  /* Only a time before 1970 keeps libc from sleeping at all. A thread that slept here would count as blocked. */
  struct timespec time = timeout == 0 ? (struct timespec){-1, 0} : to_timespec(kernel_clock(own->clock) + timeout);
  own->result = wait_in_libc(own, &time);
  if (own->result == ETIMEDOUT && own->mutex && *signals_of(own->object) != own->signals) own->result = 0;
  return own->result != ETIMEDOUT;
}

static int wait_for_thread(struct thread_wait own, const struct timespec *time) {
  struct timespec room;
  if (!holds_waits() || !is_length(time)) return wait_in_libc(&own, on_kernel_clock(own.clock, time, &room));
  own.signals = *signals_of(own.object);
  own.wait = (struct wait){.deadline = clock_deadline(own.clock, time), .attempt = attempt_in_libc};
  if (own.wait.deadline > now ? wait_for(&own.wait) : attempt_in_libc(&own.wait, 0)) return own.result;
  return ETIMEDOUT;
}

static int as_errno(int result) { return result == 0 ? 0 : (errno = result, -1); }

EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *time) {
  return wait_for_thread((struct thread_wait){.object = condition, .mutex = mutex, .clock = clock_nearest(time)}, time);
}

EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock, const struct timespec *time) {
  return wait_for_thread((struct thread_wait){.object = condition, .mutex = mutex, .clock = clock, .names_clock = true}, time);
}

EXPORT int sem_timedwait(sem_t *semaphore, const struct timespec *time) {
  return as_errno(wait_for_thread((struct thread_wait){.object = semaphore, .clock = CLOCK_REALTIME}, time));
}

EXPORT int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time) {
  return as_errno(wait_for_thread((struct thread_wait){.object = semaphore, .clock = clock, .names_clock = true}, time));
}
