/* The moment at which a replay becomes live play. Real time is taken to stand where the clock does, so neither jumps. */
#include "../shim.h"

void hand_over(void) {
  int64_t ahead = now - real_now();
  time_skipped += ahead;
  time_held += ahead;
  mode = settings.mode = RECORDING;
  for (struct wait *wait = waits; wait; wait = wait->next) wait->real_deadline = wait->gives_way ? 0 : wait->deadline;
  turns.late = NULL;
  preemption_stop();
  for (struct thread *thread = threads; thread; thread = thread->next) cores_release(thread);
  threads_set_free();
}
