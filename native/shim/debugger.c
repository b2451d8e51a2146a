/* For `sr-tape debug`: waits at the start of one step until a debugger has attached. */
#include "shim.h"
#include <fcntl.h>
#include <sys/prctl.h>

#define LOOK_EVERY (20 * MS)

static bool is_traced(void) {
  char status[2048] = "";
  int fd = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
  raw_syscall(SYS_read, fd, (long)status, sizeof status - 1, 0, 0, 0);
  close(fd);
  const char *tracer = strstr(status, "TracerPid:");
  return tracer && atoi(tracer + strlen("TracerPid:")) != 0;
}

void debugger_await(void) {
  int64_t started = real_now();
  /* Under Yama only an ancestor may attach, and an IDE is none. */
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  channel_tell("stopped %d\n", getpid());
  for (; mode != OFF && !is_traced(); channel_check()) kernel_pause(LOOK_EVERY);
  /* The debugger's stop comes just after it shows as the tracer. */
  kernel_pause(5 * LOOK_EVERY);
  time_held += real_now() - started;
}
