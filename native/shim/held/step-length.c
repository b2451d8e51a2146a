/*
 * How often an update times out while it waits for a thread's work is chance. So for such a step the tape has its whole
 * length, which of the loop's waits were those polls, and how long the others took. A replay gives that length back, and
 * adds what this build's other waits differ by.
 */
#include "../shim.h"
#include <inttypes.h>

/* In a recording: the loop's waits that have expired in this step, by their length. */
static struct sleep {
  int64_t length, total;
  bool is_poll;
} sleeps[POLLS_MAX];
static int sleep_count;
static bool is_needed, was_asked[POLLS_MAX];
static int64_t asked_length, slept, unknown_poll;

void step_length_require(void) { is_needed = mode == RECORDING; }

static bool is_on_tape(int64_t length) {
  for (int index = 0; index < step.poll_count; index++)
    if (step.polls[index] == length) return was_asked[index] = true;
  return false;
}

/* A wait that is begun again after an event is the same wait, whenever that came. */
void step_length_note_wait(const struct wait *wait) {
  static int64_t deadline;
  if (wait->deadline == NEVER || wait->is_passive) return;
  if (wait->deadline != deadline) deadline = wait->deadline, asked_length = wait->length;
  is_on_tape(asked_length);
}

static void add_sleep(int64_t length, bool is_poll) {
  struct sleep *sleep = sleeps;
  while (sleep < sleeps + sleep_count && sleep->length != length) sleep++;
  if (sleep == sleeps + POLLS_MAX) return (void)(slept += is_poll ? 0 : length);
  if (sleep == sleeps + sleep_count) sleeps[sleep_count++] = (struct sleep){.length = length};
  sleep->total += length, sleep->is_poll |= is_poll;
}

bool step_length_note_expiry(bool is_poll) {
  if (mode == RECORDING) add_sleep(asked_length, is_poll);
  else if (is_on_tape(asked_length)) return true;
  else if (is_poll) unknown_poll = asked_length;
  else slept += asked_length;
  return is_poll;
}

int64_t step_length_wanted(void) {
  int64_t length = step.length + slept - step.slept;
  /* A poll that has come while another has gone is one whose length this build has changed. */
  for (int index = 0; index < step.poll_count && unknown_poll > 0; index++)
    if (!was_asked[index]) return length + unknown_poll - step.polls[index];
  return length;
}

void step_length_end(int64_t length) {
  char polls[21 * POLLS_MAX + 1] = "", *end = polls;
  for (struct sleep *sleep = sleeps; sleep < sleeps + sleep_count && is_needed; sleep++)
    if (sleep->is_poll) end += sprintf(end, " %" PRId64, sleep->length);
    else slept += sleep->total;
  if (is_needed) channel_tell("length %" PRId64 " %" PRId64 "%s\n", length, slept, polls);
  memset(was_asked, 0, sizeof was_asked);
  is_needed = false, sleep_count = slept = unknown_poll = 0;
}
