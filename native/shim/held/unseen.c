/* Notices a loop that waits in a way that does not pass through the shim. Its steps would not repeat. */
#include "../shim.h"
#include <sys/timerfd.h>

#define WATCH_TIME (200 * MS)
enum { DESCRIPTORS_CHECKED = 64, UNCAUSED_SNAPSHOTS_MAX = 3, EMPTY_READS_MAX = 100000, READS_PER_LOOK = 1000 };

static int64_t watched_since, active_at_start;

static void give_up(void) { quit("it waits in a way that the shim cannot see, such as a timerfd or its own system calls"); }

void unseen_start(void) {
  has_waited = false;
  watched_since = real_now() - time_held;
  active_at_start = watch_active_time();
}

/* A server that is mostly idle, and never seen to wait. */
void unseen_check_while_running(void) {
  static int idle_checks;
  int64_t passed = real_now() - time_held - watched_since;
  /* A server that stands at a breakpoint looks the same. */
  if (!is_connected || has_waited || passed < WATCH_TIME || settings.debugged_step >= 0) return;
  /* Once could be a pause of the whole process. */
  idle_checks = watch_active_time() - active_at_start < passed / 3 ? idle_checks + 1 : 0;
  if (idle_checks == 2) give_up();
  unseen_start();
}

/* A server that sends snapshots although nothing woke it. */
void unseen_check_at_snapshot(void) {
  static int uncaused;
  uncaused = is_idle ? uncaused + 1 : 0;
  is_idle = false;
  if (uncaused == UNCAUSED_SNAPSHOTS_MAX) give_up();
  unseen_check_while_running();
}

/* A loop that spins on its socket never blocks, so its next input or deadline would never come. */
void unseen_check_at_empty_read(void) {
  static uint64_t moves, reads;
  reads = moves == clock_moves ? reads + 1 : 0;
  moves = clock_moves;
  /* Once the client has hung up, tokio reads without a pause until the hidden bytes come out. That is no such loop. */
  if (reads % READS_PER_LOOK == READS_PER_LOOK - 1 && kernel_poll(game_fd, POLLRDHUP, 0)) reads = 0, channel_check();
  if (reads == EMPTY_READS_MAX) quit("it spins on its socket, with no sleep and no look at the clock");
}

/* With every thread blocked, a timerfd that is about to fire is a deadline that the clock would rush past. */
void unseen_check_for_timers(void) {
  static uint64_t next_step;
  if (steps < next_step) return;
  next_step = 2 * steps + 1;
  for (int fd = 0; fd < DESCRIPTORS_CHECKED; fd++) {
    struct itimerspec timer;
    if (timerfd_gettime(fd, &timer) == 0 && timer.it_value.tv_sec == 0 && timer.it_value.tv_nsec > 0) give_up();
  }
}
