/*
 * The clock stands still, and moves at three kinds of moment. At a wake it goes to the sleeper's deadline. At a
 * snapshot's first byte, and after many reads in a row, it takes a sample: it catches up with real time in a
 * recording, and moves by the recorded amount in a replay.
 */
#include "shim.h"
#include <inttypes.h>
#include <sys/time.h>

enum { READS_PER_SAMPLE = 1024, SPINNING_READS_PER_SAMPLE = 8 };
/* A loop that never sleeps sees time pass in pieces of this size. */
#define SPIN_GRID (5 * MS)
/* With no tape to say otherwise, this is how long a step without a sleep takes. */
#define SLEEPLESS_STEP MS

_Atomic int64_t now;
int64_t step_start;
uint64_t clock_moves;
bool is_spinning;
PER_THREAD bool runs_the_loop;

static int64_t monotonic_start, wall_start, connected_at;
/* Once released, the clock runs this far ahead of real time. */
static _Atomic int64_t lead;
static atomic_bool is_released;
static atomic_int reads_left = READS_PER_SAMPLE;
static bool has_slept, slept_this_step;
static int samples_taken;
static int64_t sampled_this_step;
static int (*_Atomic next_clock_gettime)(clockid_t, struct timespec *);

__attribute__((constructor)) static void find_fast_clock(void) { next_clock_gettime = REAL(clock_gettime); }

static int real_clock(clockid_t clock, struct timespec *time) {
  int (*fast)(clockid_t, struct timespec *) = next_clock_gettime;
  return fast ? fast(clock, time) : raw_syscall(SYS_clock_gettime, clock, (long)time, 0, 0, 0, 0);
}

int64_t real_now(void) {
  struct timespec time;
  real_clock(CLOCK_MONOTONIC, &time);
  return from_timespec(&time) - monotonic_start;
}

void clock_start(void) {
  monotonic_start = (kernel_clock(CLOCK_MONOTONIC) / US + 1) * US;
  wall_start = settings.mode == STEPPING ? settings.wall_start : kernel_clock(CLOCK_REALTIME) / US * US;
}

void clock_release(void) {
  lead = larger(0, now - real_now());
  is_released = true;
}

static bool is_wall(clockid_t clock) { return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE; }

bool clock_is_held(clockid_t clock) {
  return is_wall(clock) || clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
         clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME;
}

int64_t clock_deadline(clockid_t clock, const struct timespec *time) {
  int64_t absolute = from_timespec(time);
  return absolute == NEVER ? NEVER : absolute - (is_wall(clock) ? wall_start : monotonic_start);
}

/* For a condition variable, whose clock cannot be asked for. */
clockid_t clock_nearest(const struct timespec *time) {
  return from_timespec(time) > (monotonic_start + wall_start) / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

static void move_to(int64_t time) {
  now = larger(now, time);
  clock_moves++;
  reads_left = is_spinning ? SPINNING_READS_PER_SAMPLE : READS_PER_SAMPLE;
}

static int64_t lag(void) { return larger(0, real_now() - now) / CLOCK_UNIT * CLOCK_UNIT; }

void clock_accept(void) {
  int64_t before = now / US * US;
  int64_t wait = mode == RECORDING ? lag() : settings.after_accept - larger(before, settings.before_accept);
  if (mode == STEPPING) wait += larger(0, settings.before_accept - before);
  move_to(now + wait);
  connected_at = step_start = now;
  has_slept = false;
  channel_tell("start %" PRId64 " %" PRId64 " %" PRId64 "\n", wall_start / US, before / US, now / US);
}

void clock_wake(int64_t deadline) {
  has_slept = slept_this_step = true;
  is_spinning = is_idle = false;
  move_to(deadline);
}

bool clock_slept_this_step(void) { return slept_this_step; }

int64_t clock_snapshot(void) {
  int64_t length = 0;
  if (mode == RECORDING) {
    length = step.samples[step.sample_count++] = lag();
  } else if (step.sample_count > 0) {
    /* A build that reads the clock more or less often takes other samples, and still ends the step on time. */
    for (int index = 0; index < step.sample_count; index++) length += step.samples[index];
    length = larger(0, length - sampled_this_step);
  } else if (now == step_start && clock_moves > 1) {
    length = SLEEPLESS_STEP;
  }
  move_to(now + length);
  step_start = now;
  samples_taken = sampled_this_step = slept_this_step = 0;
  return length;
}

/* Without this, a loop that waits by reading the clock would never end. */
static void creep(void) {
  is_spinning = is_connected && !has_slept;
  bool is_on_tape = is_connected && samples_taken++ < (mode == RECORDING ? STEP_ITEMS_MAX : step.sample_count) - 1;
  int64_t to_grid = SPIN_GRID - (now - connected_at) % SPIN_GRID;
  int64_t length = is_spinning ? (to_grid + CLOCK_UNIT - 1) / CLOCK_UNIT * CLOCK_UNIT : CLOCK_UNIT;
  if (mode == RECORDING) {
    /* Sleeping here keeps the number of frames for each snapshot small, and the same as in a replay. */
    if (is_spinning || !is_on_tape) kernel_pause(now + length - real_now());
    if (is_on_tape) length = step.samples[step.sample_count++] = is_spinning && lag() < length + SPIN_GRID ? length : lag();
  } else if (is_on_tape) {
    length = step.samples[samples_taken - 1];
  }
  if (is_on_tape || step.sample_count < STEP_ITEMS_MAX - 1) sampled_this_step += length;
  if (is_spinning) {
    step_mark();
    threads_settle_new();
    inputs_deliver_while_running(now + length);
    has_waited = true;
  }
  move_to(now + length);
  if (is_spinning) scheduler_rouse();
}

static void count_read(void) {
  int left = --reads_left, saved = errno;
  runs_the_loop = true;
  if (holds_lock || (left > 0 && left % 16 != 0)) return;
  lock();
  if (mode != OFF && reads_left <= 0) creep();
  else if (mode != OFF) unseen_check_while_running();
  unlock();
  errno = saved;
}

EXPORT int clock_gettime(clockid_t clock, struct timespec *time) {
  if (!clock_is_held(clock) || (mode == OFF && !is_released)) return real_clock(clock, time);
  /* Log lines read the wall clock, and a line more or less must not move time. */
  if (mode != OFF && !is_wall(clock)) count_read();
  int64_t passed = is_released ? real_now() + lead : now;
  *time = to_timespec((is_wall(clock) ? wall_start : monotonic_start) + passed);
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
