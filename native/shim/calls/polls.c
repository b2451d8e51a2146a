/* Waits for descriptors, as event loops make them. Each becomes a wait of the scheduler's. */
#include "../shim.h"
#include <sys/epoll.h>
#include <sys/select.h>

static int64_t from_milliseconds(int timeout) { return timeout < 0 ? NEVER : timeout * MS; }

/* 1 if one of them may be ready, 0 at the deadline, and -1 after a signal. */
static int wait_for_descriptors(struct wait *wait) {
  if (mode == OFF) {
    struct timespec left = to_timespec(larger(0, wait->real_deadline - real_now()));
    int count = REAL(ppoll)(wait->fds, wait->fd_count, wait->deadline == NEVER ? NULL : &left, wait->mask);
    return count > 0 ? 1 : count;
  }
  lock();
  bool has_event = wait->deadline > thread_now() && scheduler_wait(wait);
  unlock();
  pthread_testcancel();
  return wait->had_signal ? (errno = EINTR, -1) : has_event;
}

void descriptor_await(int fd) {
  int saved = errno;
  if (!takes_turns || !holds_waits() || thread_count < 2 || fd < 0 || kernel_poll(fd, POLLIN, 0)) return (void)(errno = saved);
  bool blocks = kernel_blocks(fd, 0) && !kernel_has_timeout(fd, SO_RCVTIMEO);
  while (blocks && takes_turns && !kernel_poll(fd, POLLIN, 0))
    wait_for_descriptors(&(struct wait){.deadline = NEVER, .fds = &(struct pollfd){fd, POLLIN, 0}, .fd_count = 1});
  errno = saved;
}

static int held_poll(struct pollfd *fds, nfds_t count, int64_t timeout, const sigset_t *mask) {
  struct wait wait = {.deadline = deadline_after(timeout), .fds = count > 0 ? fds : &(struct pollfd){-1, 0, 0}, .fd_count = count, .mask = mask};
  for (nfds_t index = 0; index < count; index++)
    if (fds[index].events & POLLIN && is_game(fds[index].fd)) inputs_are_awaited();
  int result;
  while ((result = REAL(ppoll)(fds, count, &(struct timespec){0, 0}, mask)) == 0 && (result = wait_for_descriptors(&wait)) > 0) continue;
  return result;
}

EXPORT int poll(struct pollfd *fds, nfds_t count, int timeout) {
  return holds_waits() ? held_poll(fds, count, from_milliseconds(timeout), NULL) : REAL(poll)(fds, count, timeout);
}

EXPORT int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t room) {
  if (count > room / sizeof *fds) abort();
  return poll(fds, count, timeout);
}

EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *time, const sigset_t *mask) {
  return holds_waits() ? held_poll(fds, count, time ? from_timespec(time) : NEVER, mask) : REAL(ppoll)(fds, count, time, mask);
}

EXPORT int epoll_pwait(int fd, struct epoll_event *events, int count, int timeout, const sigset_t *mask) {
  if (!holds_waits()) return REAL(epoll_pwait)(fd, events, count, timeout, mask);
  struct wait wait = {.deadline = deadline_after(from_milliseconds(timeout)), .fds = &(struct pollfd){fd, POLLIN, 0}, .fd_count = 1, .mask = mask};
  uses_epoll = true;
  inputs_are_awaited();
  int result;
  while ((result = REAL(epoll_pwait)(fd, events, count, 0, mask)) == 0 && (result = wait_for_descriptors(&wait)) > 0) continue;
  return result;
}

EXPORT int epoll_wait(int fd, struct epoll_event *events, int count, int timeout) {
  return epoll_pwait(fd, events, count, timeout, NULL);
}

EXPORT int epoll_ctl(int epoll_fd, int operation, int fd, struct epoll_event *event) {
  int result = REAL(epoll_ctl)(epoll_fd, operation, fd, event);
  if (result == 0 && is_game(fd)) lock(), full_socket_note_watch(epoll_fd, fd, operation == EPOLL_CTL_DEL ? NULL : event), unlock();
  return result;
}

EXPORT int select(int count, fd_set *readable, fd_set *writable, fd_set *failed, struct timeval *time) {
  if (!holds_waits() || count > FD_SETSIZE) return REAL(select)(count, readable, writable, failed, time);
  static const short events[] = {POLLIN, POLLOUT, POLLPRI};
  fd_set *sets[] = {readable, writable, failed};
  struct pollfd fds[FD_SETSIZE];
  nfds_t asked = 0;
  for (int fd = 0; fd < count; fd++) {
    fds[asked] = (struct pollfd){fd, 0, 0};
    for (int index = 0; index < 3; index++) fds[asked].events |= sets[index] && FD_ISSET(fd, sets[index]) ? events[index] : 0;
    asked += fds[asked].events != 0;
  }
  int64_t timeout = time ? time->tv_sec * SECOND + time->tv_usec * US : NEVER, deadline = deadline_after(timeout);
  int result = held_poll(fds, asked, timeout, NULL);
  /* Linux gives back the time that is left. */
  int64_t left = result == 0 ? 0 : larger(deadline - thread_now(), 0);
  if (time) *time = (struct timeval){left / SECOND, left % SECOND / US};
  return result < 0 ? result : pselect(count, readable, writable, failed, &(struct timespec){0, 0}, NULL);
}
