/*
 * The clock stands still, and moves at three kinds of moment. At a wake it goes to the sleeper's deadline. At a
 * snapshot's first byte, and after many reads in a row, it takes a sample: it catches up with real time in a
 * recording, and moves by the recorded amount in a replay.
 */
#include "../shim.h"
#include <inttypes.h>

enum { MOST_READS_PER_SAMPLE = 1024, FEWEST_READS_PER_SAMPLE = 8 };
/* Where the tape has no sample, it takes this many reads to show that the server waits for the clock. */
enum { READS_TO_WAIT = 32768 };
/* Log lines read the wall clock, and a line more or less must not move time. */
enum { WALL_READS_PER_SAMPLE = 16384 };
/* A loop that has not slept by this step never does. */
enum { STEPS_TO_SPIN = 4 };
/* A loop that never sleeps sees time pass in pieces of this size. */
#define SPIN_GRID (5 * MS)
/* With no tape to say otherwise, this is how long a step without a sleep takes. */
#define SLEEPLESS_STEP MS

bool is_spinning;
PER_THREAD bool runs_the_loop;

static int64_t wall_start, monotonic_start, file_clock_start, connected_at;
static int reads_per_sample = MOST_READS_PER_SAMPLE;
static atomic_int reads_left = MOST_READS_PER_SAMPLE, wall_reads_left = WALL_READS_PER_SAMPLE;
/* Since the last wake: reads that the tape has no sample for, and the moves that were made up for them. */
static int unanswered_reads, moves_made_up;
static PER_THREAD int64_t last_read_at = -SECOND;
static bool has_slept, slept_this_step;
static int samples_taken;
static int64_t sampled_this_step;

void clock_start(void) {
  real_start = (kernel_clock(CLOCK_MONOTONIC) / US + 1) * US;
  monotonic_start = settings.mode == STEPPING ? settings.monotonic_start : real_start;
  wall_start = settings.mode == STEPPING ? settings.wall_start : kernel_clock(CLOCK_REALTIME) / US * US;
  file_clock_start = kernel_clock(CLOCK_REALTIME_COARSE);
}

int64_t clock_wall(void) { return wall_start + now; }

bool clock_is_since_start(const struct timespec *real_wall) { return from_timespec(real_wall) >= file_clock_start; }

int64_t clock_deadline(clockid_t clock, const struct timespec *time) {
  int64_t absolute = from_timespec(time);
  return absolute == NEVER ? NEVER : absolute - (clock_is_wall(clock) ? wall_start : monotonic_start);
}

const struct timespec *clock_for_kernel(clockid_t clock, const struct timespec *time, struct timespec *room) {
  if (!is_released || !clock_is_held(clock) || !is_length(time) || from_timespec(time) == NEVER) return time;
  *room = to_timespec(larger(0, from_timespec(time) - clock_time(clock) + kernel_clock(clock)));
  return room;
}

/* For a condition variable, whose clock cannot be asked for. */
clockid_t clock_nearest(const struct timespec *time) {
  return from_timespec(time) > (monotonic_start + wall_start) / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

static int reads_between_samples(void) { return is_spinning ? FEWEST_READS_PER_SAMPLE : reads_per_sample; }

static void count_reads_anew(void) {
  reads_left = reads_between_samples();
  wall_reads_left = WALL_READS_PER_SAMPLE;
}

void clock_move_to(int64_t time) {
  now = larger(now, time);
  clock_moves++;
  helpers_note_ends(0);
  count_reads_anew();
}

static int64_t lag(void) { return larger(0, real_now() - now) / CLOCK_UNIT * CLOCK_UNIT; }

void clock_accept(void) {
  int64_t before = now / US * US;
  int64_t wait = mode == RECORDING ? lag() : settings.after_accept - larger(before, settings.before_accept);
  if (mode == STEPPING) wait += larger(0, settings.before_accept - before);
  clock_move_to(now + wait);
  connected_at = step_start = now;
  sampled_this_step = 0;
  has_slept = slept_this_step = false;
  unanswered_reads = moves_made_up = 0;
  channel_tell("start %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n", wall_start / US, before / US, now / US, monotonic_start / US);
  variables_tell();
}

void clock_wake(int64_t deadline, bool is_work) {
  if (is_work) sampled_this_step += larger(0, deadline - now);
  has_slept = slept_this_step = true;
  is_spinning = is_idle = false;
  unanswered_reads = moves_made_up = 0;
  clock_move_to(deadline);
}

int64_t clock_work_left(void) {
  if (step.sample_count == 0) return NEVER;
  int64_t work = 0;
  for (int index = 0; index < step.sample_count; index++) work += step.samples[index];
  return larger(0, (step.length > 0 ? step.length - step.slept : work) - sampled_this_step);
}

bool clock_slept_this_step(void) { return slept_this_step; }

bool clock_was_just_read(void) { return real_now() - last_read_at < CLOCK_UNIT; }

int64_t clock_snapshot(void) {
  int64_t length = 0;
  if (mode == RECORDING) {
    length = step.samples[step.sample_count++] = larger(lag(), (thread_now() - now + CLOCK_UNIT - 1) / CLOCK_UNIT * CLOCK_UNIT);
  } else if (step.length > 0) {
    length = larger(0, step_start + step_length_wanted() - now);
  } else if (step.sample_count > 0) {
    /* A build that reads the clock more or less often takes other samples, and still ends the step on time. */
    length = clock_work_left();
  } else if (now == step_start && clock_moves > 1) {
    length = SLEEPLESS_STEP;
  }
  clock_move_to(now + length);
  step_start = now;
  if (step.sample_count > 0 || moves_made_up == 0) unanswered_reads = moves_made_up = 0;
  samples_taken = sampled_this_step = slept_this_step = 0;
  return length;
}

/* A loop that does slow work until a deadline must see time pass after a few reads. */
static void fit_reads_per_sample(int64_t length) {
  if (length >= 20 * MS) reads_per_sample = larger(FEWEST_READS_PER_SAMPLE, reads_per_sample * 2 * MS / length);
  else if (length < MS) reads_per_sample = smaller(MOST_READS_PER_SAMPLE, 2 * reads_per_sample);
}

static int64_t made_up_length(void) {
  int64_t to_grid = SPIN_GRID - (now - connected_at) % SPIN_GRID;
  if (is_spinning) return (to_grid + CLOCK_UNIT - 1) / CLOCK_UNIT * CLOCK_UNIT;
  return smaller(CLOCK_UNIT << smaller(moves_made_up, 8), SPIN_GRID);
}

bool clock_is_read_often(void) { return reads_left <= 0 || wall_reads_left <= 0; }

int64_t clock_busy_wait_length(void) {
  if (!clock_is_read_often()) return unseen_check_while_running(), NOT_WAITING;
  int reads = reads_left <= 0 ? reads_between_samples() : WALL_READS_PER_SAMPLE;
  bool is_on_tape = is_connected && samples_taken < (mode == RECORDING ? STEP_ITEMS_MAX : step.sample_count) - 1;
  bool step_is_full = is_connected && (mode == RECORDING || step.sample_count == STEP_ITEMS_MAX);
  /* A build that only reads the clock more often than the recorded one must see the same times. */
  if (!is_on_tape && !step_is_full && unanswered_reads < READS_TO_WAIT) {
    unanswered_reads += reads;
    count_reads_anew();
    return NOT_WAITING;
  }
  is_spinning = is_connected && !has_slept && steps >= STEPS_TO_SPIN;
  /* How far another thread moves the clock in the loop's rest is chance. It must change neither that rest's end, nor the step's. */
  bool is_in_rest = loop_rest_end() != NEVER && !loop_awaits_work(loop_thread->wait);
  int64_t most = is_in_rest ? larger(0, loop_thread->wait->deadline - now) : NEVER, length = smaller(made_up_length(), most);
  if (is_in_rest) step_length_require();
  if (mode == RECORDING) {
    /* Sleeping here keeps the number of frames for each snapshot small, and the same as in a replay. */
    if (is_spinning || !is_on_tape) kernel_pause(now + length - real_now());
    if (is_on_tape) length = step.samples[step.sample_count++] = is_spinning && lag() < length + SPIN_GRID ? length : lag();
  } else if (is_on_tape) {
    length = step.samples[samples_taken];
  }
  samples_taken += is_on_tape;
  moves_made_up += !is_on_tape && moves_made_up < READS_TO_WAIT;
  if (is_on_tape && !is_spinning) fit_reads_per_sample(length);
  if (is_on_tape || !(step_is_full || is_in_rest)) sampled_this_step += length;
  return smaller(length, most);
}

bool clock_count_read(bool is_of_wall) {
  int left = is_of_wall ? --wall_reads_left : --reads_left;
  runs_the_loop |= !is_of_wall;
  return left <= 0 || (!is_of_wall && left % 16 == 0);
}

int64_t clock_time(clockid_t clock) {
  if (mode == RECORDING && !clock_is_wall(clock)) last_read_at = real_now();
  return (clock_is_wall(clock) ? wall_start : monotonic_start) + (is_released ? real_now() + lead : thread_now());
}
