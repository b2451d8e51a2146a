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

/* A thread that works until the clock shows some time moves it. But so does each update of a loop that never rests. */
enum measure { BY_CPU, BY_CPU_OR_CLOCK, MEASURES };

static struct overlap {
  uint64_t step, choice;
  int64_t work, least, longest, slack;
} current[MEASURES], worst[MEASURES];
static struct thread *worker;
static bool has_blocked;
/* All that threads do at one time in one rest of the loop's counts as one job, since they may pass it along. */
static int64_t rest_time = NEVER;
static int64_t cpu_at_start = -1, clock_at_start;
static uint64_t choice_at_start, step_at_start;

static void keep_worse(struct overlap *kept, const struct overlap *other) {
  if (other->work >= other->least && (double)other->work * kept->slack >= (double)kept->work * other->slack) *kept = *other;
}

static void finish(void) {
  for (int measure = 0; measure < MEASURES && worker; measure++) keep_worse(&worst[measure], &current[measure]);
  worker = NULL;
}

void overlap_begin(uint64_t choice, bool is_stirred) {
  const struct wait *loop = loop_thread ? loop_thread->wait : NULL;
  if (!loop || rest_time != now) rest_time = NEVER;
  if (!loop) return;
  bool goes_on = worker && (rest_time == now || (worker == self && !has_blocked));
  if (!goes_on) {
    finish();
    rest_time = loop_is_resting() ? now : NEVER;
    bool is_resting = loop_is_resting() || (loop->gives_way && has_sent);
    int64_t deadline = loop_rest_end();
    int64_t slack = deadline == NEVER ? (last_rest ? last_rest : USUAL_REST) : larger(deadline - now, MS);
    /* The loop most likely waits for this very work. */
    int64_t least = larger(is_stirred ? WORTH_TELLING_IF_STIRRED : WORTH_TELLING, is_resting ? 0 : slack / 2);
    current[BY_CPU] = current[BY_CPU_OR_CLOCK] = (struct overlap){.least = least, .slack = slack};
  }
  worker = self, has_blocked = false;
  cpu_at_start = kernel_clock(CLOCK_THREAD_CPUTIME_ID), clock_at_start = now;
  choice_at_start = choice, step_at_start = steps;
}

static void add_work(struct overlap *overlap, int64_t work) {
  overlap->work += work;
  if (work > overlap->longest) overlap->longest = work, overlap->choice = choice_at_start, overlap->step = step_at_start;
}

void overlap_end(void) {
  if (cpu_at_start < 0) return;
  int64_t cpu = kernel_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_at_start;
  cpu_at_start = -1;
  add_work(&current[BY_CPU], cpu);
  add_work(&current[BY_CPU_OR_CLOCK], larger(cpu, now - clock_at_start));
  has_blocked = self->wait && !self->wait->gives_way;
}

void overlap_cancel(void) { cpu_at_start = -1; }

void overlap_discount(int64_t cpu) { cpu_at_start += cpu_at_start < 0 ? 0 : cpu; }

void overlap_tell(int64_t step_length) {
  finish();
  const struct overlap *told = &worst[has_rested ? BY_CPU_OR_CLOCK : BY_CPU];
  /* An input may have ended the rest long before its timeout. */
  int64_t slack = smaller(told->slack, larger(step_length, USUAL_REST));
  if (told->work > 0) channel_tell("overlap %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 "\n", told->step, told->choice, told->work / US, slack / US);
  memset(worst, 0, sizeof worst);
}
