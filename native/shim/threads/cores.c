/* Waking a thread on another core takes many times as long as on this one. So threads that take turns are kept on one. */
#include "../shim.h"
#include <sched.h>

/* The kernel may move them this often, to a core that has become idle. */
#define MOVE_EVERY (20 * MS)

static cpu_set_t own_cores;
static int64_t released_at;

static void set_cores(struct thread *thread, const cpu_set_t *cores) {
  raw_syscall(SYS_sched_setaffinity, thread->id, sizeof *cores, (long)cores, 0, 0, 0);
}

void cores_release(struct thread *thread) {
  if (thread->core >= 0 && thread->id != 0) set_cores(thread, &own_cores);
  thread->core = -1;
}

bool cores_release_if_due(struct thread *thread) {
  if (thread->core < 0 || real_now() - released_at < MOVE_EVERY) return false;
  released_at = real_now();
  return cores_release(thread), true;
}

void cores_share_with(struct thread *thread) {
  int core = sched_getcpu();
  if (thread->id == 0 || core < 0) return;
  if (CPU_COUNT(&own_cores) == 0) raw_syscall(SYS_sched_getaffinity, 0, sizeof own_cores, (long)&own_cores, 0, 0, 0);
  if (CPU_COUNT(&own_cores) < 2) return;
  if ((thread == loop_thread && cores_release_if_due(thread)) || thread->core == core) return;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(core, &one);
  thread->core = core;
  set_cores(thread, &one);
}
