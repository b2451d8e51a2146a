/* Follows the frames that the server sends. A frame's first byte ends a step, and its last byte begins the next. */
#include "../shim.h"
#include <inttypes.h>

#define WRITER_BUDGET (2 * MS)
#define TICKER_BUDGET (500 * US)

static uint64_t bytes_sent;
static unsigned char prefix[4];
static size_t prefix_filled;
static uint64_t body_left;
static bool marks_at_once;
static int64_t step_began;

static void begin_step(void) {
  is_step_marked = false;
  /* Where the loop sleeps, what it logs after the snapshot still belongs to that step. */
  if (marks_at_once) step_mark();
  if (mode == STEPPING && !channel_read_step()) hand_over();
  if (mode != OFF) inputs_begin_step();
  if (marks_at_once && steps > 0 && runs_the_loop) scheduler_end_overdue_waits();
  step_began = real_now() - time_held;
}

void step_first(void) {
  log_start();
  marks_at_once = true;
  begin_step();
  unseen_start();
}

void step_end(void) {
  static char samples[21 * STEP_ITEMS_MAX];
  int64_t work = real_now() - time_held - step_began;
  unseen_check_at_snapshot();
  threads_settle_new();
  /* A thread that only writes runs beside the loop, which must see the same clock each time. */
  bool is_writer = !runs_the_loop && steps > 0;
  /* So must a thread that only wakes the loop, and goes back to sleep. */
  bool has_ticker = clock_slept_this_step() && last_woken != kernel_thread_id();
  if (is_writer) threads_settle(WRITER_BUDGET);
  else if (has_ticker) threads_await(last_woken, TICKER_BUDGET);
  step_mark();
  marks_at_once = steps > 0 && !clock_slept_this_step() && !is_spinning;
  int64_t moved = clock_snapshot();
  if (is_writer || has_ticker) waits_postpone_loop(moved);
  int length = samples[0] = 0;
  for (int index = 0; mode == RECORDING && index < step.sample_count; index++)
    length += sprintf(samples + length, " %" PRId64, step.samples[index] / CLOCK_UNIT);
  if (mode == RECORDING) step.sample_count = 0;
  inputs_check();
  variables_tell();
  if (mode == OFF) return;
  channel_tell("step %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %d%s\n", bytes_sent, bytes_read, now / US, work / US,
               outran_a_thread, samples);
  has_sent_since_wake = is_in_frame = true;
  steps++;
  if (on_snapshot) on_snapshot();
}

/* With "auto", the order that gives the first frame the smaller length holds. */
static uint64_t length_in_prefix(size_t size) {
  uint64_t big = 0, little = 0;
  for (size_t index = 0; index < size; index++) {
    big = big << 8 | prefix[index];
    little |= (uint64_t)prefix[index] << 8 * index;
  }
  if (settings.prefix[0] == 'a' && big != little) strcpy(settings.prefix, big < little ? "u32be" : "u32le");
  return settings.prefix[3] == 'l' ? little : big;
}

void steps_follow(const unsigned char *bytes, size_t size) {
  size_t prefix_size = settings.prefix[1] == '1' ? 2 : 4;
  while (size > 0 && mode != OFF) {
    if (!is_in_frame) step_end();
    size_t taken = prefix_filled < prefix_size ? 1 : (size_t)smaller(size, body_left);
    if (prefix_filled == prefix_size) body_left -= taken;
    else if (prefix[prefix_filled++] = *bytes, prefix_filled == prefix_size) body_left = length_in_prefix(prefix_size);
    bytes += taken, size -= taken, bytes_sent += taken;
    if (prefix_filled < prefix_size || body_left > 0) continue;
    prefix_filled = is_in_frame = 0;
    begin_step();
  }
}
