/* The moment from which the shim acts in a process. */
#include "../shim.h"

/* A child from before the accept may be the server, as in a daemon. A later one is a helper. */
static void after_fork_in_child(void) {
  forget_lock();
  threads_keep_only_self();
  if (self) cores_release(self);
  helpers_forget();
  if (!is_connected) return;
  release_clock();
  mode = settings.mode = OFF;
  takes_turns = false;
  channel_close();
}

void activate(void) {
  if (mode != OFF || settings.mode == OFF) return;
  clock_start();
  pthread_atfork(NULL, NULL, after_fork_in_child);
  mode = settings.mode;
  takes_turns = mode == STEPPING && settings.schedule != FREE;
  addresses_move();
  turns_begin_step();
  scheduler_enter();
  crashes_add_signal_stack();
}
