/*
 * Processes that the server starts. They run on the real clock, so a recording notes when on the held one each ended,
 * and a replay waits for it there. The times are in a file, 8 bytes for each, in the order of their starts.
 */
#include "shim.h"
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

/* How much longer than twice its recorded time a helper may take. One that the tape lacks takes no time on the clock. */
#define PATIENCE (2 * SECOND)
enum { HELPERS_MAX = 64, NOT_ON_TAPE = 0, NEVER_ENDED = -1 };

static struct helper {
  pid_t pid;
  int64_t number, ends_at, real_limit;
} helpers[HELPERS_MAX];
static atomic_int count;
static int64_t started;

/* In the file, a time is 1 more than its microseconds, rounded down. */
static int64_t transfer(long call, int64_t number, int64_t value) {
  int fd = raw_syscall(SYS_openat, AS_OWN_CALL(AT_FDCWD), (long)settings.helpers_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600, 0, 0);
  raw_syscall(call, fd, (long)&value, sizeof value, number * sizeof value, 0, 0);
  close(fd);
  return value;
}

static void note_start(pid_t pid) {
  if (!holds_waits() || pid <= 0) return;
  int saved = errno;
  lock();
  int64_t number = started++;
  int64_t known = mode == RECORDING ? transfer(SYS_pwrite64, number, NEVER_ENDED) : transfer(SYS_pread64, number, NOT_ON_TAPE);
  int64_t ends_at = known == NEVER_ENDED ? NEVER : known == NOT_ON_TAPE ? now : (known - 1) * US;
  int64_t real_limit = real_now() + PATIENCE + (ends_at == NEVER ? 0 : 2 * larger(0, ends_at - now));
  if (count < HELPERS_MAX) helpers[count++] = (struct helper){pid, number, ends_at, real_limit};
  unlock();
  errno = saved;
}

static bool is_running(pid_t pid) {
  siginfo_t ended = {0};
  return raw_syscall(SYS_waitid, P_PID, pid, (long)&ended, WEXITED | WNOHANG | WNOWAIT, 0, 0) == 0 && ended.si_pid == 0;
}

/* In a replay, one that ends early is kept until its time. */
void helpers_note_ends(void) {
  for (int index = count - 1; index >= 0; index--) {
    if ((mode == STEPPING && helpers[index].ends_at > now && helpers[index].ends_at != NEVER) || is_running(helpers[index].pid)) continue;
    if (settings.mode == RECORDING) transfer(SYS_pwrite64, helpers[index].number, 1 + now / US);
    helpers[index] = helpers[--count];
  }
}

void helpers_forget(void) { count = 0; }

bool helpers_hold_back(struct wait *wait) {
  bool may_answer = false;
  for (struct helper *helper = helpers; helper < helpers + count && wait->deadline != NEVER; helper++) {
    if (!is_running(helper->pid)) continue;
    if (helper->ends_at <= wait->deadline && real_now() < helper->real_limit) return true;
    may_answer = true;
  }
  /* One that lives on may be about to answer, so a wait for an event gets its time for real. */
  if (!may_answer || !wait->attempt) return false;
  if (wait->held_until == 0) wait->held_until = real_now() + wait->deadline - now;
  return real_now() < wait->held_until;
}

static struct helper helper_with(pid_t pid) {
  struct helper found = {0};
  lock();
  for (int index = 0; index < count; index++)
    if (helpers[index].pid == pid) found = helpers[index];
  unlock();
  return found;
}

/* False if the recorded server found it still running at this time. */
static bool await_end(pid_t pid, bool only_looks) {
  struct helper helper = helper_with(pid);
  if (helper.pid == 0 || helper.ends_at == NEVER) return true;
  /* An event loop hears of the end by itself, and must not be told otherwise. */
  if (now < helper.ends_at && only_looks) return uses_epoll;
  if (now < helper.ends_at) wait_for(&(struct wait){.deadline = helper.ends_at + US - 1, .is_passive = true});
  threads_in_shim++;
  while (mode != OFF && only_looks && is_running(pid) && real_now() < helper.real_limit) kernel_pause(200 * US);
  threads_in_shim--;
  return true;
}

EXPORT pid_t waitpid(pid_t pid, int *status, int options) {
  if (!holds_waits() || count == 0) return REAL(waitpid)(pid, status, options);
  if (mode == STEPPING && !await_end(pid, options & WNOHANG)) return 0;
  pid_t result = REAL(waitpid)(pid, status, options);
  int saved = errno;
  if (result > 0) lock(), helpers_note_ends(), unlock();
  errno = saved;
  return result;
}

EXPORT pid_t fork(void) {
  pid_t pid = REAL(fork)();
  note_start(pid);
  return pid;
}

#define DEFINE_SPAWN(name)                                                                                               \
  EXPORT int name(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,                            \
                  const posix_spawnattr_t *attributes, char *const arguments[], char *const variables[]) {               \
    pid_t own;                                                                                                           \
    int error = REAL(name)(&own, program, actions, attributes, arguments, variables);                                    \
    if (error == 0 && (note_start(own), pid)) *pid = own;                                                                \
    return error;                                                                                                        \
  }
DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)
