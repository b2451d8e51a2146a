/* The calls that read an input. */
#include "../shim.h"
#include <stdarg.h>
#include <sys/ioctl.h>

static void await(int fd, int flags) {
  if (!(flags & MSG_DONTWAIT)) descriptor_await(fd);
}

static size_t size_of(const struct msghdr *message) {
  size_t size = 0;
  for (size_t index = 0; index < (size_t)message->msg_iovlen; index++) size += message->msg_iov[index].iov_len;
  return size;
}

static ssize_t receive(int fd, struct msghdr *message, int flags) {
  size_t size = size_of(message), filled = 0;
  bool blocks = kernel_blocks(fd, flags);
  bool wants_all = blocks && (flags & MSG_WAITALL) && !(flags & MSG_PEEK);
  while (filled < size) {
    lock();
    scheduler_enter();
    overlap_cancel();
    bool is_held = mode != OFF;
    /* A loop that blocks for the rest of a frame must not run into a timeout of its own. */
    if (is_held && blocks && self == loop_thread && !has_sent && inputs_readable() == 0) inputs_deliver_rest();
    ssize_t count = is_held ? inputs_take(fd, message, flags, filled) : 0;
    int error = errno;
    if (is_held && (count > 0 || !blocks)) step_mark();
    if (is_held && count < (ssize_t)(size - filled)) (void)PROBED(probe_note_cut(false));
    unlock();
    if (!is_held) count = inputs_receive_part(fd, message, flags, filled, size), error = errno;
    if (count > 0) filled += count;
    if (count > 0 && wants_all) continue;
    if (count >= 0 || error != EAGAIN || !blocks || !is_held) return errno = error, filled > 0 ? (ssize_t)filled : count;
    struct timeval limit = {0, 0};
    getsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, &(socklen_t){sizeof limit});
    struct timespec timeout = {limit.tv_sec, limit.tv_usec * US};
    int ready = ppoll(&(struct pollfd){fd, POLLIN, 0}, 1, limit.tv_sec || limit.tv_usec ? &timeout : NULL, NULL);
    if (ready == 0) return errno = EAGAIN, filled > 0 ? (ssize_t)filled : -1;
  }
  return filled;
}

static ssize_t receive_into(int fd, void *to, size_t size, int flags) {
  return receive(fd, &(struct msghdr){.msg_iov = &(struct iovec){to, size}, .msg_iovlen = 1}, flags);
}

EXPORT ssize_t read(int fd, void *to, size_t size) {
  if (randomness_is_in(fd)) return getrandom(to, size, 0);
  return is_game(fd) ? receive_into(fd, to, size, 0) : (await(fd, 0), REAL(read)(fd, to, size));
}

EXPORT ssize_t recv(int fd, void *to, size_t size, int flags) {
  return is_game(fd) ? receive_into(fd, to, size, flags) : (await(fd, flags), REAL(recv)(fd, to, size, flags));
}

EXPORT ssize_t recvfrom(int fd, void *to, size_t size, int flags, address_out from, socklen_t *from_size) {
  if (!is_game(fd)) return await(fd, flags), REAL(recvfrom)(fd, to, size, flags, from, from_size);
  if (from_size) *from_size = 0;
  return receive_into(fd, to, size, flags);
}

EXPORT ssize_t readv(int fd, const struct iovec *to, int count) {
  if (!is_game(fd)) return await(fd, 0), REAL(readv)(fd, to, count);
  return receive(fd, &(struct msghdr){.msg_iov = (struct iovec *)to, .msg_iovlen = count}, 0);
}

EXPORT ssize_t recvmsg(int fd, struct msghdr *to, int flags) {
  return is_game(fd) ? receive(fd, to, flags) : (await(fd, flags), REAL(recvmsg)(fd, to, flags));
}

/* Fortified C calls these in place of read and recv. */
EXPORT ssize_t __read_chk(int fd, void *to, size_t size, size_t room) { return size > room ? (abort(), -1) : read(fd, to, size); }
EXPORT ssize_t __recv_chk(int fd, void *to, size_t size, size_t room, int flags) {
  return size > room ? (abort(), -1) : recv(fd, to, size, flags);
}

#ifdef __GLIBC__
typedef unsigned long ioctl_request;
#else
typedef int ioctl_request;
#endif

EXPORT int ioctl(int fd, ioctl_request request, ...) {
  va_list list;
  va_start(list, request);
  int *argument = va_arg(list, int *);
  va_end(list);
  if (request != FIONREAD || !is_game(fd)) return REAL(ioctl)(fd, request, argument);
  lock();
  *argument = inputs_readable();
  unlock();
  return 0;
}
