/*
 * Work takes no time on a replay's clock, so a thread always finishes before the loop wakes or times out. This measures
 * the work that is done while the loop rests, so that another run can make that thread late.
 */
#include "../shim.h"
#include <inttypes.h>

#define WORTH_TELLING (100 * US)
/* Breakpoints take time too. */
#define WORTH_TELLING_IF_STIRRED (4 * MS)
#define USUAL_REST (50 * MS)

static struct overlap {
  uint64_t step, choice;
  int64_t work, least, longest, slack;
  struct thread *thread;
} current, worst;
static int64_t cpu_at_start = -1, clock_at_start;
static uint64_t choice_at_start, step_at_start;

static void finish(void) {
  if (current.thread && current.work >= current.least && (double)current.work * worst.slack >= (double)worst.work * current.slack) worst = current;
  current = (struct overlap){0};
}

/* A loop that waits with no deadline may be woken by another thread that has one. */
static int64_t end_of_rest(const struct wait *loop) {
  if (!loop_is_resting()) return NEVER;
  const struct wait *first = loop->deadline == NEVER ? waits : loop;
  while (first != loop && first->is_passive) first = first->next;
  return first->deadline;
}

void overlap_begin(uint64_t choice, bool is_stirred) {
  const struct wait *loop = loop_thread ? loop_thread->wait : NULL;
  if (!loop) return;
  int64_t deadline = end_of_rest(loop);
  if (current.thread != self) {
    finish();
    bool is_resting = loop_is_resting() || (loop->gives_way && has_sent);
    current = (struct overlap){.thread = self, .slack = deadline == NEVER ? (last_rest ? last_rest : USUAL_REST) : larger(deadline - now, MS)};
    /* The loop most likely waits for this very work. */
    current.least = larger(is_stirred ? WORTH_TELLING_IF_STIRRED : WORTH_TELLING, is_resting ? 0 : current.slack / 2);
  }
  cpu_at_start = kernel_clock(CLOCK_THREAD_CPUTIME_ID);
  /* A thread that works until the clock shows some time moves it. But so does each update of a loop that never sleeps. */
  clock_at_start = deadline != NEVER || loop->fds ? now : NEVER;
  choice_at_start = choice, step_at_start = steps;
}

void overlap_end(void) {
  if (cpu_at_start < 0) return;
  int64_t work = larger(kernel_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_at_start, now - clock_at_start);
  cpu_at_start = -1;
  current.work += work;
  if (work > current.longest) current.longest = work, current.choice = choice_at_start, current.step = step_at_start;
  if (self->wait && !self->wait->gives_way) finish();
}

void overlap_cancel(void) { cpu_at_start = -1; }

void overlap_discount(int64_t cpu) { cpu_at_start += cpu_at_start < 0 ? 0 : cpu; }

void overlap_tell(void) {
  finish();
  if (worst.work > 0)
    channel_tell("overlap %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 "\n", worst.step, worst.choice, worst.work / US, worst.slack / US);
  worst = (struct overlap){0};
}
