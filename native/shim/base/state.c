/* What every layer shares: the settings, the lock, and where the run stands. */
#include "../shim.h"

_Atomic enum mode mode;
atomic_bool is_connected, uses_epoll;
struct settings settings;
atomic_int shim_mutex, threads_locking;
PER_THREAD bool is_in_shim;
PER_THREAD uint64_t thread_name;
_Atomic int64_t now, lead, time_skipped;
int64_t real_start, step_start, time_held;
atomic_bool is_released;
uint64_t clock_moves, deliveries, steps;
void (*on_snapshot)(void), (*on_fault)(int signal);
bool is_in_frame, is_mid_update, has_waited, is_idle;

static int (*_Atomic next_clock_gettime)(clockid_t, struct timespec *);

__attribute__((constructor)) static void find_fast_clock(void) { next_clock_gettime = REAL(clock_gettime); }

int real_clock(clockid_t clock, struct timespec *time) {
  int (*fast)(clockid_t, struct timespec *) = next_clock_gettime;
  return fast ? fast(clock, time) : raw_syscall(SYS_clock_gettime, clock, (long)time, 0, 0, 0, 0);
}

int64_t real_now(void) {
  struct timespec time;
  real_clock(CLOCK_MONOTONIC, &time);
  return from_timespec(&time) - real_start + time_skipped;
}

void lock(void) {
  threads_locking++;
  is_in_shim = true;
  mutex_lock(&shim_mutex);
  threads_locking--;
}

void unlock(void) {
  mutex_unlock(&shim_mutex);
  is_in_shim = false;
}

void forget_lock(void) { shim_mutex = threads_locking = 0; }

void release_clock(void) {
  lead = larger(0, now - real_now());
  is_released = true;
}

/* In place, since setenv is not safe beside other threads. */
void hide_from_children(void) { settings.variable[0] = '-'; }

void show_to_children(void) {
  if (settings.mode != OFF) settings.variable[0] = settings.mode == RECORDING ? 'r' : 's';
}
