/* Marks in the server's output, which give each line its step. */
#include "../shim.h"
#include <inttypes.h>

bool has_log_ended;

static bool is_log[STDERR_FILENO + 1];

void log_start(void) {
  /* Marks go only to sr-tape itself, which takes them out again. They must not reach a user's file or pipe. */
  for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
    struct ucred reader = {0};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &reader, &(socklen_t){sizeof reader});
    is_log[fd] = reader.pid == settings.recorder_pid;
  }
}

void log_mark(uint32_t number) {
  char mark[16];
  snprintf(mark, sizeof mark, "\036sr%08" PRIx32 "\036", number);
  for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && !has_log_ended; fd++) {
    int flags = MSG_NOSIGNAL | (mode == STEPPING ? 0 : MSG_DONTWAIT);
    if (is_log[fd]) raw_syscall(SYS_sendto, fd, (long)mark, strlen(mark), flags, 0, 0);
  }
}

void log_end(void) {
  log_mark(UINT32_MAX);
  has_log_ended = true;
}
