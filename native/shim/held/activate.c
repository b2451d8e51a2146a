/* The moment from which the shim acts in a process. */
#include "../shim.h"

/* A child from before the accept may be the server, as in a daemon. A later one is a helper. */
static void after_fork_in_child(void) {
  forget_lock();
  threads_forget();
  waits_forget();
  helpers_forget();
  if (!is_connected) return;
  release_clock();
  mode = settings.mode = OFF;
  channel_close();
}

void activate(void) {
  if (mode != OFF || settings.mode == OFF) return;
  clock_start();
  pthread_atfork(NULL, NULL, after_fork_in_child);
  mode = settings.mode;
  crashes_add_signal_stack();
}
