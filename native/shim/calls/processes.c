/* The calls that start a process, wait for one, or read the environment. */
#include "../shim.h"
#include <spawn.h>
#include <sys/wait.h>

/* It is newer than some systems' headers, and the same on every architecture. */
enum { PIDFD_OPEN = 434 };

/* False if the recorded server found it still running at this time. */
static bool await_end(pid_t pid, bool only_looks) {
  struct helper helper = helper_with(pid);
  if (helper.pid == 0 || helper.ends_at == NEVER) return true;
  /* An event loop hears of the end by itself, and must not be told otherwise. */
  if (now < helper.ends_at && only_looks) return uses_epoll;
  lock();
  if (now < helper.ends_at) scheduler_wait(&(struct wait){.deadline = helper.ends_at + US - 1, .is_passive = true});
  while (mode == STEPPING && only_looks && helper_is_running(pid) && real_now() < helper.real_limit) kernel_pause(200 * US);
  unlock();
  return true;
}

EXPORT pid_t waitpid(pid_t pid, int *status, int options) {
  if (!holds_waits() || helper_count == 0) return REAL(waitpid)(pid, status, options);
  if (!await_end(pid, options & WNOHANG)) return 0;
  if (takes_turns && thread_count > 1 && pid > 0 && options == 0) {
    int end = raw_syscall(PIDFD_OPEN, pid, 0, 0, 0, 0, 0);
    descriptor_await(end);
    kernel_close(end);
  }
  pid_t result = REAL(waitpid)(pid, status, options);
  int saved = errno;
  if (result > 0) lock(), helpers_note_ends(result), unlock();
  errno = saved;
  return result;
}

EXPORT int kill(pid_t pid, int number) {
  if (holds_waits() && (number == SIGKILL || number == SIGTERM)) lock(), helpers_note_kill(pid), unlock();
  return raw_syscall(SYS_kill, pid, number, 0, 0, 0, 0);
}

EXPORT pid_t fork(void) {
  pid_t pid = REAL(fork)();
  helpers_note_start(pid);
  return pid;
}

#define DEFINE_SPAWN(name)                                                                                               \
  EXPORT int name(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,                            \
                  const posix_spawnattr_t *attributes, char *const arguments[], char *const variables[]) {               \
    pid_t own;                                                                                                           \
    if (holds_waits() && self) lock(), cores_release(self), unlock();                                                    \
    int error = REAL(name)(&own, program, actions, attributes, arguments, variables);                                    \
    if (error == 0 && (helpers_note_start(own), pid)) *pid = own;                                                        \
    return error;                                                                                                        \
  }
DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

EXPORT char *getenv(const char *name) {
  char *value = variable_value(name);
  if (settings.channel_port != 0 && *name) variables_note(name, value);
  return value;
}
