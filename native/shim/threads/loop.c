/* Which thread runs the game's loop, and whether that is between two updates. */
#include "../shim.h"

struct thread *loop_thread, *last_woken;
bool has_sent, has_writer, has_rested, has_handed_out, has_just_handed_out;
int64_t last_rest;

static uint64_t moves_at_snapshot, deliveries_at_snapshot;
static bool has_run;

void loop_note_resume(const struct wait *wait) {
  if (self != loop_thread) return;
  if (wait->has_expired && has_sent) last_rest = wait->length;
  has_run = true;
  has_handed_out &= !has_sent;
  has_just_handed_out &= wait->deadline == NEVER;
  has_sent &= clock_moves == moves_at_snapshot && deliveries == deliveries_at_snapshot;
}

void loop_note_snapshot(void) {
  if (!loop_thread || (!has_run && self != loop_thread)) loop_thread = last_woken ? last_woken : self;
  has_writer |= self != loop_thread && (uses_epoll || (loop_thread->wait && loop_thread->wait->deadline != NEVER));
  has_sent = true, has_run = has_handed_out = false, last_woken = NULL;
  moves_at_snapshot = clock_moves, deliveries_at_snapshot = deliveries;
}

void loop_note_handing_out(void) {
  if (self == loop_thread) has_handed_out = has_just_handed_out = true;
}

bool loop_may_poll(const struct wait *wait, bool has_slept) {
  /* A loop may rest several times between two snapshots. */
  bool is_rest = last_rest > 0 && (!has_slept || wait->length >= last_rest);
  /* In a recording, a thread that has not yet gone to sleep takes its work without being woken. */
  return self == loop_thread && wait->deadline != NEVER && !is_rest && (has_handed_out || (mode == RECORDING && threads_another_runs()));
}

bool loop_awaits_work(const struct wait *wait) {
  if (wait->thread == loop_thread) return wait->is_poll && !has_sent;
  return wait->length < last_rest && loop_thread && loop_thread->wait && !loop_is_resting();
}

bool loop_relies_on_order(void) {
  const struct wait *wait = loop_thread ? loop_thread->wait : NULL;
  return has_sent && (deliveries != deliveries_at_snapshot || (wait && wait->deadline == NEVER));
}

bool loop_is_resting(void) {
  const struct wait *wait = loop_thread ? loop_thread->wait : NULL;
  if (!wait) return !loop_thread;
  return !wait->gives_way && (wait->deadline != NEVER || wait->fds || has_sent);
}

int64_t loop_rest_end(void) {
  if (!loop_thread || !loop_is_resting()) return NEVER;
  /* A loop that waits with no deadline may be woken by another thread that has one. */
  const struct wait *own = loop_thread->wait, *first = own->deadline == NEVER ? waits : own;
  while (first != own && first->is_passive) first = first->next;
  return first->deadline;
}

/* Another thread may send while the loop is already asleep. Its sleep still counts from the snapshot. */
void loop_postpone(int64_t length) {
  struct wait *wait = last_woken ? last_woken->wait : NULL;
  if (!wait || wait->object || wait->fds || wait->gives_way || wait->deadline == NEVER) return;
  waits_take_out(wait);
  wait->deadline += length;
  waits_add(wait);
}
