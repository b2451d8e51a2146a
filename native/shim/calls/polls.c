/* Waits for descriptors, as event loops make them. Each becomes a wait of the scheduler's. */
#include "../shim.h"
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>

static int64_t from_milliseconds(int timeout) { return timeout < 0 ? NEVER : timeout * MS; }

/* Gives what the last attempt gave, or 0 at the deadline. */
static int wait_for_descriptors(struct wait *wait, int64_t timeout, const int *result) {
  wait->deadline = deadline_after(timeout);
  return (timeout == 0 ? wait->attempt(wait, 0) : wait_for(wait)) ? *result : 0;
}

struct poll_wait {
  struct wait wait;
  struct pollfd *fds;
  nfds_t count;
  const sigset_t *mask;
  int result;
};

static bool attempt_poll(struct wait *wait, int64_t timeout) {
  struct poll_wait *own = (struct poll_wait *)wait;
  struct timespec length = to_timespec(timeout);
  return (own->result = REAL(ppoll)(own->fds, own->count, &length, own->mask)) != 0;
}

static int held_poll(struct pollfd *fds, nfds_t count, int64_t timeout, const sigset_t *mask) {
  struct poll_wait own = {{.attempt = attempt_poll}, fds, count, mask, 0};
  for (nfds_t index = 0; index < count; index++)
    if (is_game(fds[index].fd)) inputs_are_awaited();
  return wait_for_descriptors(&own.wait, timeout, &own.result);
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

struct epoll_wait {
  struct wait wait;
  int fd, count;
  struct epoll_event *events;
  const sigset_t *mask;
  int result;
};

/* epoll's own timeout is in whole milliseconds, so the wait is a poll on its descriptor. */
static bool attempt_epoll(struct wait *wait, int64_t timeout) {
  struct epoll_wait *own = (struct epoll_wait *)wait;
  struct timespec length = to_timespec(timeout);
  if (timeout > 0 && (own->result = REAL(ppoll)(&(struct pollfd){own->fd, POLLIN, 0}, 1, &length, own->mask)) <= 0)
    return own->result < 0;
  return (own->result = REAL(epoll_pwait)(own->fd, own->events, own->count, 0, own->mask)) != 0;
}

EXPORT int epoll_pwait(int fd, struct epoll_event *events, int count, int timeout, const sigset_t *mask) {
  if (!holds_waits()) return REAL(epoll_pwait)(fd, events, count, timeout, mask);
  struct epoll_wait own = {{.attempt = attempt_epoll}, fd, count, events, mask, 0};
  uses_epoll = true;
  inputs_are_awaited();
  return wait_for_descriptors(&own.wait, from_milliseconds(timeout), &own.result);
}

EXPORT int epoll_wait(int fd, struct epoll_event *events, int count, int timeout) {
  return epoll_pwait(fd, events, count, timeout, NULL);
}

struct select_wait {
  struct wait wait;
  int count;
  fd_set *sets[3];
  fd_set asked[3];
  int result;
};

static bool attempt_select(struct wait *wait, int64_t timeout) {
  struct select_wait *own = (struct select_wait *)wait;
  struct timespec length = to_timespec(timeout);
  for (int index = 0; index < 3; index++)
    if (own->sets[index]) *own->sets[index] = own->asked[index];
  return (own->result = pselect(own->count, own->sets[0], own->sets[1], own->sets[2], &length, NULL)) != 0;
}

EXPORT int select(int count, fd_set *readable, fd_set *writable, fd_set *failed, struct timeval *time) {
  if (!holds_waits() || count > FD_SETSIZE) return REAL(select)(count, readable, writable, failed, time);
  struct select_wait own = {.wait.attempt = attempt_select, .count = count, .sets = {readable, writable, failed}};
  for (int index = 0; index < 3; index++)
    if (own.sets[index]) own.asked[index] = *own.sets[index];
  for (int fd = 0; readable && fd < count; fd++)
    if (FD_ISSET(fd, readable) && is_game(fd)) inputs_are_awaited();
  int result = wait_for_descriptors(&own.wait, time ? time->tv_sec * SECOND + time->tv_usec * US : NEVER, &own.result);
  /* Linux gives back the time that is left. */
  int64_t left = result == 0 ? 0 : larger(own.wait.deadline - now, 0);
  if (time) *time = (struct timeval){left / SECOND, left % SECOND / US};
  for (int index = 0; result == 0 && index < 3; index++)
    if (own.sets[index]) FD_ZERO(own.sets[index]);
  return result;
}
