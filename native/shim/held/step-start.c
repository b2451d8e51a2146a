/* The moment at which a step's work begins. The log is told, and `sr-tape debug` waits there for its debugger. */
#include "../shim.h"
#include <sys/prctl.h>

#define LOOK_EVERY (20 * MS)

bool is_step_marked;
void (*on_debugger)(void);

static bool is_traced(void) {
  char status[2048] = "";
  int fd = kernel_open(AT_FDCWD, "/proc/thread-self/status", O_RDONLY);
  raw_syscall(SYS_read, fd, (long)status, sizeof status - 1, 0, 0, 0);
  kernel_close(fd);
  const char *tracer = strstr(status, "TracerPid:");
  return tracer && atoi(tracer + strlen("TracerPid:")) != 0;
}

static void await_debugger(void) {
  int64_t started = real_now();
  if (on_debugger) on_debugger();
  /* Under Yama only an ancestor may attach, and an IDE is none. */
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  channel_tell("stopped %d\n", getpid());
  for (; mode != OFF && !is_traced(); channel_check()) kernel_pause(LOOK_EVERY);
  /* The debugger's stop comes just after it shows as the tracer. */
  kernel_pause(5 * LOOK_EVERY);
  time_held += real_now() - started;
}

void step_mark(void) {
  if (is_step_marked || is_in_frame || has_log_ended || mode == OFF) return;
  is_step_marked = true;
  log_mark(steps);
  if ((int64_t)steps == settings.debugged_step) await_debugger();
}
