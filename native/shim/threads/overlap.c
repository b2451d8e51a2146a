/*
 * Work takes no time on a replay's clock, so a thread always finishes before the loop wakes or times out. This measures
 * the work that is done while the loop rests, so that another run can make that thread late.
 */
#include "../shim.h"
#include <inttypes.h>

#define WORTH_TELLING (100 * US)
/* For a loop that waits only for its input. */
#define USUAL_STEP (50 * MS)

static struct overlap {
  uint64_t step, choice;
  int64_t work, longest, slack;
  struct thread *thread;
} current, worst;
static int64_t cpu_at_start = -1, clock_at_start;
static uint64_t choice_at_start, step_at_start;

static void finish(void) {
  if (current.work >= WORTH_TELLING && (double)current.work * worst.slack >= (double)worst.work * current.slack) worst = current;
  current = (struct overlap){0};
}

void overlap_begin(uint64_t choice) {
  const struct wait *loop = loop_thread ? loop_thread->wait : NULL;
  if (!loop || !(loop_is_resting() || (loop->gives_way && has_sent))) return;
  if (current.thread != self) {
    finish();
    int64_t deadline = loop->deadline != NEVER ? loop->deadline : waits->deadline;
    current = (struct overlap){.thread = self, .slack = deadline == NEVER ? USUAL_STEP : larger(deadline - now, MS)};
  }
  cpu_at_start = kernel_clock(CLOCK_THREAD_CPUTIME_ID), clock_at_start = now;
  choice_at_start = choice, step_at_start = steps;
}

void overlap_end(void) {
  if (cpu_at_start < 0) return;
  /* A thread that works until the clock shows some time has moved it. */
  int64_t work = larger(kernel_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_at_start, now - clock_at_start);
  cpu_at_start = -1;
  current.work += work;
  if (work > current.longest) current.longest = work, current.choice = choice_at_start, current.step = step_at_start;
  if (self->wait && !self->wait->gives_way) finish();
}

void overlap_cancel(void) { cpu_at_start = -1; }

void overlap_tell(void) {
  finish();
  if (worst.work > 0)
    channel_tell("overlap %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 "\n", worst.step, worst.choice, worst.work / US, worst.slack / US);
  worst = (struct overlap){0};
}
