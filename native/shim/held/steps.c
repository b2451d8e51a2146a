/* Follows the frames that the server sends. A frame's first byte ends a step, and its last byte begins the next. */
#include "../shim.h"
#include <inttypes.h>

bool has_new_thread;
int64_t frame_offset;

static uint64_t bytes_sent;
static unsigned char prefix[4];
static size_t prefix_filled;
static uint64_t body_left;
static bool marks_at_once, has_begun_early;
static int64_t step_began;

static void begin_turns(void) {
  if (!takes_turns) return;
  /* A loop that has had the turn for long must not stay on a core that another server needs. */
  if (turns.choices_in_step == 0) cores_release_if_due(self);
  turns_begin_step();
  preemption_arm_anew();
}

static void begin_step(void) {
  is_step_marked = false;
  /* Where the loop sleeps, what it logs after the snapshot still belongs to that step. */
  if (marks_at_once) step_mark();
  inputs_end_step();
  if (mode == STEPPING && !channel_read_step()) hand_over();
  /* A thread that waits for the socket must have passed the bytes on before the loop goes on. */
  while (mode != OFF && inputs_deliver_at_start())
    if (inputs_have_waiter()) scheduler_give_way(NO_DEADLINES);
  /* A loop that never sleeps must leave the others their turns and their deadlines. */
  bool others_are_due = takes_turns || (waits && waits->deadline <= now);
  if (marks_at_once && steps > 0 && runs_the_loop && others_are_due) scheduler_give_way(now);
  step_began = real_now() - time_held;
}

void step_first(void) {
  log_start();
  marks_at_once = true;
  loop_thread = self, last_woken = NULL;
  begin_turns();
  begin_step();
  unseen_start();
}

void step_end(void) {
  static char samples[21 * STEP_ITEMS_MAX];
  int64_t work = real_now() - time_held - step_began;
  unseen_check_at_snapshot();
  /* A thread that only writes runs beside the loop, which must see the same clock each time. */
  bool is_writer = !runs_the_loop && steps > 0;
  /* So must a new thread, and one that only wakes the loop and goes back to sleep. */
  bool has_ticker = last_woken && last_woken != self;
  if (is_writer || has_ticker || has_new_thread) has_new_thread = false, scheduler_give_way(NO_DEADLINES);
  int64_t began_at = step_start;
  step_mark();
  marks_at_once = steps > 0 && !clock_slept_this_step() && !is_spinning;
  int64_t moved = clock_snapshot();
  if (is_writer || has_ticker) loop_postpone(moved);
  loop_note_snapshot();
  int length = samples[0] = 0;
  for (int index = 0; mode == RECORDING && index < step.sample_count; index++)
    length += sprintf(samples + length, " %" PRId64, step.samples[index] / CLOCK_UNIT);
  if (mode == RECORDING) step.sample_count = 0;
  inputs_check();
  variables_tell();
  if (mode == OFF) return;
  overlap_tell(now - began_at);
  bool is_inexact = mode == RECORDING ? has_outrun : has_loose_thread;
  step_length_end(now - began_at);
  channel_tell("step %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %d%s\n", bytes_sent, bytes_read, now / US, work / US, is_inexact, samples);
  has_outrun = false;
  is_in_frame = true;
  steps++;
  begin_turns();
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

static size_t size_of_prefix(void) { return settings.prefix[1] == '1' ? 2 : 4; }

int64_t steps_bytes_missing(void) { return prefix_filled < size_of_prefix() ? size_of_prefix() - prefix_filled : body_left; }

/* sr-tape grants a step as the snapshot before it begins, but none after the last, nor before it knows the framing. */
void steps_begin_early(void) {
  if (!is_in_frame || has_begun_early || (mode == STEPPING && step.is_last) || steps < 2) return;
  has_begun_early = true;
  begin_step();
}

void steps_follow(const unsigned char *bytes, size_t size) {
  size_t prefix_size = size_of_prefix();
  while (size > 0 && mode != OFF) {
    if (!is_in_frame) step_end();
    size_t taken = prefix_filled < prefix_size ? 1 : (size_t)smaller(size, body_left);
    if (prefix_filled == prefix_size) body_left -= taken;
    else if (prefix[prefix_filled++] = *bytes, prefix_filled == prefix_size) body_left = length_in_prefix(prefix_size);
    bytes += taken, size -= taken, bytes_sent += taken, frame_offset += taken;
    if (prefix_filled < prefix_size || body_left > 0) continue;
    prefix_filled = frame_offset = is_in_frame = 0;
    if (!has_begun_early) begin_step();
    has_begun_early = false;
  }
}
