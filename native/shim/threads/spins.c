/*
 * Lock-free code may spin, with no call at all, on a thread that has lost its turn. So a thread that keeps its turn for
 * long is run one instruction at a time. If its registers go round in a circle it is getting nowhere, and how often it has
 * gone round cannot matter. It then yields at a point of the circle that is the same in every run.
 */
#include "../shim.h"
#include <ucontext.h>

#if defined(__x86_64__) && defined(__GLIBC__)
enum { TRAP_FLAG = 0x100, SYSCALL_BYTES = 0x050f };
/* A stepped instruction takes about a quarter of this, and so the check about a quarter of the time so far. */
#define TIME_PER_STEP (25 * US)

static struct thread *asked;
static struct {
  int64_t steps_left, cpu_at_start;
  uint64_t first, lowest, lap, last_lap;
  int laps, lap_length;
} check;
static int longest_lap;

void spins_ask(struct thread *thread, int64_t cpu_used) {
  if (asked == thread) return;
  asked = thread;
  check.steps_left = larger(2 * longest_lap, cpu_used / TIME_PER_STEP);
  raw_syscall(SYS_tgkill, getpid(), thread->id, SPIN_SIGNAL, 0, 0, 0);
}

static uint64_t digest_of(const mcontext_t *state) {
  uint64_t digest = 0, words[32];
  for (int index = 0; index <= REG_RIP; index++) digest = mix(digest ^ state->gregs[index]);
  memcpy(words, state->fpregs->_xmm, sizeof words);
  for (int index = 0; index < 32; index++) digest = mix(digest ^ words[index]);
  return digest;
}

static enum spin finish(mcontext_t *state, enum spin outcome) {
  state->gregs[REG_EFL] &= ~TRAP_FLAG;
  if (asked != self) return outcome;
  asked = NULL;
  overlap_discount(kernel_clock(CLOCK_THREAD_CPUTIME_ID) - check.cpu_at_start);
  return outcome;
}

enum spin spins_follow(const siginfo_t *cause, void *context, bool may_step) {
  mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
  bool is_start = cause->si_signo == SPIN_SIGNAL, is_step = cause->si_code == TRAP_TRACE;
  if (!is_start && !is_step) return state->gregs[REG_EFL] & TRAP_FLAG ? finish(state, NO_CHECK) : NO_CHECK;
  const unsigned char *at = (void *)state->gregs[REG_RIP];
  bool is_in_program = at >= code.start && at < code.end;
  if (is_start) check.cpu_at_start = kernel_clock(CLOCK_THREAD_CPUTIME_ID), check.laps = check.lap_length = 0;
  /* A system call could block this very signal. */
  if (!may_step || asked != self || (at[0] | at[1] << 8) == SYSCALL_BYTES) return finish(state, CHECKING);
  uint64_t digest = digest_of(state);
  if (is_start) check.first = digest, check.lowest = UINT64_MAX, check.lap = 0;
  else if (digest == check.first && check.laps < 2) {
    if (++check.laps == 2 && (check.lap != check.last_lap || check.lowest == UINT64_MAX)) return finish(state, CHECKING);
    check.last_lap = check.lap, check.lap = 0, check.steps_left = check.lap_length + 1;
  }
  if (check.laps == 2 && digest == check.lowest) return longest_lap = larger(longest_lap, check.lap_length), finish(state, SPINS);
  if (check.steps_left-- <= 0) return finish(state, CHECKING);
  if (check.laps == 0 && is_in_program && digest < check.lowest) check.lowest = digest;
  check.lap_length += check.laps == 0;
  check.lap = mix(check.lap ^ digest);
  state->gregs[REG_EFL] |= TRAP_FLAG;
  return CHECKING;
}
#else
void spins_ask(struct thread *thread, int64_t cpu_used) { (void)thread, (void)cpu_used; }
#endif
