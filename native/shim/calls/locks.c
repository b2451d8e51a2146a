/* C's mutexes, condition variables and semaphores. libc blocks in them unseen, so their waits become the scheduler's. */
#include "../shim.h"
#include <semaphore.h>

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

int pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *);
int sem_clockwait(sem_t *, clockid_t, const struct timespec *);

static void wake(const void *object, int most) {
  if (!holds_waits()) return;
  int saved = errno;
  lock();
  if (turns_wake(object, most) > 0) scheduler_offer_turn(AT_WAKE);
  unlock();
  errno = saved;
}

/* A mutex is held only for a moment, unless its owner has lost its turn. */
EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex) {
  int result = EBUSY, saved = errno;
  if (takes_turns && holds_waits() && thread_count > 1 && (result = pthread_mutex_trylock(mutex)) == EBUSY) {
    lock();
    scheduler_enter();
    while (takes_turns && (result = pthread_mutex_trylock(mutex)) == EBUSY)
      scheduler_wait(&(struct wait){.deadline = NEVER, .object = mutex, .word = (void *)mutex, .expected = *(_Atomic uint32_t *)mutex});
    unlock();
    errno = saved;
  }
  return result == EBUSY ? REAL(pthread_mutex_lock)(mutex) : result;
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex) {
  int result = REAL(pthread_mutex_unlock)(mutex);
  if (takes_turns && thread_count > 1) wake(mutex, INT32_MAX);
  return result;
}

/* libc may have waiters too, from before the shim was active. */
EXPORT int pthread_cond_signal(pthread_cond_t *condition) { return wake(condition, 1), REAL_COND(pthread_cond_signal)(condition); }

EXPORT int pthread_cond_broadcast(pthread_cond_t *condition) { return wake(condition, INT32_MAX), REAL_COND(pthread_cond_broadcast)(condition); }

static int wait_for_signal(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline) {
  int saved = errno;
  lock();
  scheduler_enter();
  REAL(pthread_mutex_unlock)(mutex);
  turns_wake(mutex, INT32_MAX);
  bool was_woken = deadline > thread_now() && scheduler_wait(&(struct wait){.deadline = deadline, .object = condition});
  unlock();
  pthread_mutex_lock(mutex);
  pthread_testcancel();
  errno = saved;
  return was_woken ? 0 : ETIMEDOUT;
}

EXPORT int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
  return holds_waits() ? wait_for_signal(condition, mutex, NEVER) : REAL_COND(pthread_cond_wait)(condition, mutex);
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *time) {
  struct timespec room;
  if (holds_waits() && is_length(time)) return wait_for_signal(condition, mutex, clock_deadline(clock_nearest(time), time));
  return REAL_COND(pthread_cond_timedwait)(condition, mutex, clock_for_kernel(clock_nearest(time), time, &room));
}

EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock, const struct timespec *time) {
  struct timespec room;
  if (holds_waits() && is_length(time)) return wait_for_signal(condition, mutex, clock_deadline(clock, time));
  return REAL(pthread_cond_clockwait)(condition, mutex, clock, clock_for_kernel(clock, time, &room));
}

EXPORT int sem_post(sem_t *semaphore) {
  int result = REAL(sem_post)(semaphore);
  wake(semaphore, 1);
  return result;
}

/* False if it is not to be had by the deadline, or the shim has quit. A semaphore begins with its value. */
static bool take(sem_t *semaphore, int64_t deadline) {
  int saved = errno;
  bool has_taken = false;
  for (bool goes_on = true; goes_on; pthread_testcancel()) {
    lock();
    scheduler_enter();
    goes_on = !(has_taken = sem_trywait(semaphore) == 0) && mode != OFF && deadline > thread_now();
    if (goes_on) scheduler_wait(&(struct wait){.deadline = deadline, .object = semaphore, .word = (void *)semaphore});
    unlock();
  }
  errno = saved;
  return has_taken;
}

EXPORT int sem_wait(sem_t *semaphore) { return holds_waits() && take(semaphore, NEVER) ? 0 : REAL(sem_wait)(semaphore); }

#define TAKE_BY(semaphore, clock, time, call)                                          \
  ({                                                                                   \
    struct timespec room;                                                              \
    bool is_held = holds_waits() && is_length(time);                                   \
    is_held && take(semaphore, clock_deadline(clock, time)) ? 0                        \
    : is_held && mode != OFF ? (errno = ETIMEDOUT, -1)                                 \
                             : ((time) = clock_for_kernel(clock, time, &room), (call)); \
  })

EXPORT int sem_timedwait(sem_t *semaphore, const struct timespec *time) {
  return TAKE_BY(semaphore, CLOCK_REALTIME, time, REAL(sem_timedwait)(semaphore, time));
}

EXPORT int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time) {
  return TAKE_BY(semaphore, clock, time, REAL(sem_clockwait)(semaphore, clock, time));
}
