/* The list of waits that are under way. */
#include "../shim.h"
#include <limits.h>

struct wait *waits;
uint64_t wait_changes;
int last_woken;
bool leader_has_paused;

void waits_forget(void) { waits = NULL; }

void waits_rouse(struct wait *wait) {
  wait->wakes++;
  if (wait->futex) raw_syscall(SYS_futex, (long)wait->futex, FUTEX_WAKE | FUTEX_PRIVATE_FLAG, INT_MAX, 0, 0, 0);
}

void waits_rouse_all(void) {
  for (struct wait *wait = waits; wait; wait = wait->next) waits_rouse(wait);
}

void waits_resume_leader(void) {
  if (leader_has_paused && waits) waits_rouse(waits);
  leader_has_paused = false;
}

void waits_add(struct wait *wait) {
  struct wait **place = &waits;
  while (*place && (*place)->deadline <= wait->deadline && (*place)->deadline != NEVER) place = &(*place)->next;
  wait->next = *place;
  *place = wait;
  wait_changes++;
}

void waits_take_out(struct wait *wait) {
  struct wait **place = &waits;
  while (*place && *place != wait) place = &(*place)->next;
  if (*place) *place = wait->next;
  wait_changes++;
}

/* Another thread may send while the loop is already asleep. Its sleep still counts from the snapshot. */
void waits_postpone_loop(int64_t length) {
  for (struct wait *wait = waits; wait; wait = wait->next) {
    if (wait->attempt || wait->thread != last_woken) continue;
    waits_take_out(wait);
    wait->deadline += length;
    return waits_add(wait);
  }
}
