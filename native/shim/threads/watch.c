/* What the kernel says of a thread that has not come back to the shim: it works, it spins, or it blocks in a call that we do not see. */
#include "../shim.h"

/* CPU time and not real time, so that a busy machine is never taken for a busy thread. */
#define SPIN_LIMIT (2 * SECOND)
#define LOADING_LIMIT (20 * SECOND)
/* The clock stands still for a loop that is let go. Only sleepers wake beside it, as they would in play. */
#define FREE_LOOP_LIMIT (100 * MS)

enum { ENDING_MAX = 256 };

bool has_loose_thread;

static int ending_ids[ENDING_MAX], ending_count;

static int64_t cpu_of(const struct thread *thread) { return kernel_clock((clockid_t)(~(unsigned)thread->id << 3 | 6)); }

static void read_in_task(const struct thread *thread, const char *name, char *text, size_t size) {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/%s", thread->id, name);
  int fd = kernel_open(AT_FDCWD, path, O_RDONLY);
  text[larger(raw_syscall(SYS_read, fd, (long)text, size - 1, 0, 0, 0), 0)] = 0;
  kernel_close(fd);
}

/* R is running, S is blocked, and D waits for the disk or for sr-tape. */
static char state_of(const struct thread *thread) {
  char text[96];
  if (thread->is_held_up) return 'D';
  /* The supervisor's answer may come between two looks, so it is asked before and after. */
  bool is_supervised = kernel_poll(settings.supervisor_fd, POLLIN | POLLOUT, 0) & (POLLIN | POLLOUT);
  int64_t cpu = cpu_of(thread);
  read_in_task(thread, "stat", text, sizeof text);
  const char *name_end = strrchr(text, ')');
  char state = !name_end || name_end[2] == 'Z' ? 'S' : name_end[2];
  if (state != 'S') return state == 'D' ? 'D' : 'R';
  is_supervised |= kernel_poll(settings.supervisor_fd, POLLIN | POLLOUT, 0) & (POLLIN | POLLOUT);
  if (threads_locking > 0 || cpu_of(thread) != cpu) return 'R';
  return is_supervised ? 'D' : 'S';
}

static int64_t limit_of(const struct thread *thread) {
  if (thread->was_let_go) return GRACE;
  if (!takes_turns && is_connected && thread == (loop_thread ? loop_thread : threads)) return FREE_LOOP_LIMIT;
  return !is_connected && thread == threads ? LOADING_LIMIT : SPIN_LIMIT;
}

/* The time until then was ours, and must not count as a stall. */
static void let_go(struct thread *thread) {
  if (!thread->was_let_go && mode == STEPPING && channel_is_open()) channel_tell("let-go\n");
  thread->was_let_go = true;
}

bool watch_finds_stuck(struct thread *thread, uint64_t choice, int64_t patience) {
  static uint64_t watched_choice;
  static int64_t cpu_at_first, used_at_check;
  if (thread->id == 0) return false;
  int64_t cpu = cpu_of(thread);
  if (choice != watched_choice) return watched_choice = choice, cpu_at_first = cpu, used_at_check = 0, false;
  int64_t used = cpu - cpu_at_first;
  if (used <= limit_of(thread)) {
    char state = state_of(thread);
    if (state == 'R' && is_preempting && used >= larger(patience, 2 * used_at_check)) spins_ask(thread, used_at_check = used);
    return state == 'S';
  }
  has_loose_thread = true;
  thread->cpu_at_wake = cpu_at_first;
  return let_go(thread), true;
}

bool watch_grants_grace(struct thread *thread) {
  if (!thread || thread == self || thread->state != RUNNING) return false;
  if (thread->is_resuming) return true;
  struct grace *grace = &thread->grace;
  uint64_t moment = 1 + steps + thread->woke_at;
  if (grace->moment != moment) *grace = (struct grace){moment, cpu_of(thread), real_now()};
  if (cpu_of(thread) - grace->cpu_at_start > GRACE) return false;
  char state = state_of(thread);
  /* A write may block for as long as the client does not read. */
  return state == 'R' || (state == 'D' && real_now() - grace->started < LONG_PAUSE);
}

void watch_note_wake(void) {
  /* A thread that often blocks for a moment within one update is still busy. */
  if (takes_turns || self->woke_at == clock_moves + deliveries) return;
  self->woke_at = clock_moves + deliveries;
  self->cpu_at_wake = kernel_clock(CLOCK_THREAD_CPUTIME_ID);
}

void watch_renew_grace(void) {
  for (struct thread *thread = threads; thread && mode == RECORDING; thread = thread->next)
    if (thread != self && thread->id != 0 && thread->state == RUNNING && !thread->is_busy) thread->cpu_at_wake = cpu_of(thread);
}

void watch_note_end(void) {
  if (ending_count == ENDING_MAX) ending_count--;
  if (self->id != getpid()) ending_ids[ending_count++] = self->id;
}

bool watch_sees_ending(void) {
  while (ending_count > 0 && raw_syscall(SYS_tgkill, getpid(), ending_ids[ending_count - 1], 0, 0, 0, 0) != 0) ending_count--;
  return ending_count > 0;
}

enum activity watch_activity(int64_t grace) {
  enum activity activity = ALL_BLOCKED;
  /* Another may be blocked in libc until it has. */
  if (watch_sees_ending()) return JUST_WOKEN;
  for (struct thread *thread = threads; thread; thread = thread->next) {
    if (thread->state != (takes_turns ? LOOSE : RUNNING)) continue;
    if (thread->id == 0 || thread->is_resuming) return JUST_WOKEN;
    char state = state_of(thread);
    if (state == 'S') continue;
    bool is_busy = cpu_of(thread) - thread->cpu_at_wake > (mode == RECORDING ? grace : limit_of(thread));
    thread->is_busy = is_busy;
    if (is_busy && mode == STEPPING) let_go(thread);
    if (!is_busy && thread->yields < YIELDS_TO_SPIN && (state == 'R' || mode == STEPPING)) return JUST_WOKEN;
    activity = BUSY;
  }
  return activity;
}

int64_t watch_active_time(void) {
  int64_t total = 0;
  for (struct thread *thread = threads; thread; thread = thread->next) {
    char text[64], *rest;
    read_in_task(thread, "schedstat", text, sizeof text);
    total += larger(strtoll(text, &rest, 10), thread->id ? cpu_of(thread) : 0);
    total += strtoll(rest, NULL, 10);
  }
  return total;
}
