/*
 * Processes that the server starts. They run on the real clock, so a recording notes when on the held one each ended,
 * and a replay waits for it there. The times are in a file, 8 bytes for each, in the order of their starts.
 */
#include "../shim.h"
#include <sys/wait.h>

/* How much longer than twice its recorded time a helper may take. One that the tape lacks takes no time on the clock. */
#define PATIENCE (2 * SECOND)
enum { HELPERS_MAX = 64, NOT_ON_TAPE = 0, NEVER_ENDED = -1 };

atomic_int helper_count;

static struct helper helpers[HELPERS_MAX];
static int64_t started;

/* In the file, a time is 1 more than its microseconds, rounded down. */
static int64_t transfer(long call, int64_t number, int64_t value) {
  int fd = kernel_open(AT_FDCWD, settings.helpers_path, O_RDWR | O_CREAT);
  raw_syscall(call, fd, (long)&value, sizeof value, number * sizeof value, 0, 0);
  kernel_close(fd);
  return value;
}

void helpers_note_start(pid_t pid) {
  if (!holds_waits() || pid <= 0) return;
  int saved = errno;
  lock();
  int64_t number = started++;
  int64_t known = mode == RECORDING ? transfer(SYS_pwrite64, number, NEVER_ENDED) : transfer(SYS_pread64, number, NOT_ON_TAPE);
  int64_t ends_at = known == NEVER_ENDED ? NEVER : known == NOT_ON_TAPE ? now : (known - 1) * US;
  int64_t real_limit = real_now() + PATIENCE + (ends_at == NEVER ? 0 : 2 * larger(0, ends_at - now));
  if (helper_count < HELPERS_MAX) helpers[helper_count++] = (struct helper){pid, number, ends_at, real_limit};
  unlock();
  errno = saved;
}

bool helper_is_running(pid_t pid) {
  siginfo_t ended = {0};
  return raw_syscall(SYS_waitid, P_PID, pid, (long)&ended, WEXITED | WNOHANG | WNOWAIT, 0, 0) == 0 && ended.si_pid == 0;
}

/* One that ends before its time on the tape is kept until then. In live play that is one from before the handover. */
void helpers_note_ends(pid_t reaped) {
  bool is_live = settings.mode == RECORDING;
  for (int index = helper_count - 1; index >= 0; index--) {
    struct helper *helper = &helpers[index];
    bool has_time = helper->ends_at != NEVER && !(is_live && helper->pid == reaped);
    if (mode != OFF && has_time && helper->ends_at > now) continue;
    if (!helper_is_running(helper->pid)) {
      if (is_live) transfer(SYS_pwrite64, helper->number, 1 + now / US);
      *helper = helpers[--helper_count];
    } else if (is_live && has_time) {
      transfer(SYS_pwrite64, helper->number, NEVER_ENDED);
      helper->ends_at = NEVER;
    }
  }
}

/* Its end is the server's own doing, so a replay must not wait for it to come by itself. */
void helpers_note_kill(pid_t pid) {
  for (int index = 0; index < helper_count && mode == RECORDING; index++)
    if (helpers[index].pid == pid && helper_is_running(pid)) helpers[index] = helpers[--helper_count];
}

void helpers_forget(void) { helper_count = 0; }

bool helpers_hold_back(struct wait *wait) {
  bool may_answer = false;
  for (struct helper *helper = helpers; helper < helpers + helper_count && wait->deadline != NEVER; helper++) {
    if (!helper_is_running(helper->pid)) continue;
    if (helper->ends_at <= wait->deadline && real_now() < helper->real_limit) return true;
    may_answer = true;
  }
  /* One that lives on may be about to answer, so a wait for an event gets its time for real. */
  if (!may_answer || (!wait->object && !wait->fds)) return false;
  if (wait->held_until == 0) wait->held_until = real_now() + wait->deadline - now;
  return real_now() < wait->held_until;
}

struct helper helper_with(pid_t pid) {
  struct helper found = {0};
  lock();
  for (int index = 0; index < helper_count; index++)
    if (helpers[index].pid == pid) found = helpers[index];
  unlock();
  return found;
}
