/* The calls that send a snapshot, or write a line of the log. */
#include "../shim.h"

/* What is left of the first buffer that has not gone out whole. */
static struct iovec unsent_part(const struct msghdr *message, size_t sent) {
  for (size_t index = 0; index < (size_t)message->msg_iovlen; sent -= message->msg_iov[index++].iov_len) {
    struct iovec part = message->msg_iov[index];
    if (sent < part.iov_len) return (struct iovec){(char *)part.iov_base + sent, part.iov_len - sent};
  }
  return (struct iovec){NULL, 0};
}

/* When a socket is full does not repeat, so the server never finds it so. */
static ssize_t send_whole(int fd, const struct msghdr *message, int flags) {
  for (size_t sent = 0;;) {
    struct iovec rest = unsent_part(message, sent);
    if (sent > 0 && rest.iov_len == 0) return sent;
    ssize_t count = sent == 0 ? REAL(sendmsg)(fd, message, flags) : REAL(send)(fd, rest.iov_base, rest.iov_len, flags);
    if (count > 0) sent += count;
    else if (count == 0 || errno != EAGAIN || mode == OFF) return sent > 0 ? (ssize_t)sent : count;
    else if (!kernel_poll(fd, POLLOUT, SECOND) && mode == RECORDING) lock(), quit("its client stopped reading"), unlock();
  }
}

static ssize_t transmit(int fd, const struct msghdr *message, int flags) {
  lock();
  game_fd = fd;
  /* The report goes first, so that sr-tape never waits for it. */
  if (mode != OFF && !is_in_frame && message->msg_iovlen > 0 && message->msg_iov[0].iov_len > 0) step_end();
  threads_in_shim++;
  unlock();
  int64_t started = real_now();
  ssize_t count = send_whole(fd, message, flags);
  int saved = errno;
  lock();
  threads_in_shim--;
  time_held += real_now() - started;
  for (ssize_t left = count, index = 0; left > 0; left -= message->msg_iov[index++].iov_len)
    steps_follow(message->msg_iov[index].iov_base, smaller(left, message->msg_iov[index].iov_len));
  unlock();
  errno = saved;
  return count;
}

static ssize_t transmit_from(int fd, const void *from, size_t size, int flags) {
  return transmit(fd, &(struct msghdr){.msg_iov = &(struct iovec){(void *)from, size}, .msg_iovlen = 1}, flags);
}

/* A thread that waits for room in the log's pipe is not idle. */
#define WRITING(call)                                           \
  ({                                                            \
    int is_output = fd == STDOUT_FILENO || fd == STDERR_FILENO; \
    threads_in_shim += is_output;                               \
    ssize_t result = (call);                                    \
    threads_in_shim -= is_output;                               \
    file_restamp(fd);                                           \
    result;                                                     \
  })

EXPORT ssize_t write(int fd, const void *from, size_t size) {
  return is_game(fd) ? transmit_from(fd, from, size, 0) : WRITING(REAL(write)(fd, from, size));
}

EXPORT ssize_t writev(int fd, const struct iovec *from, int count) {
  if (!is_game(fd)) return WRITING(REAL(writev)(fd, from, count));
  return transmit(fd, &(struct msghdr){.msg_iov = (struct iovec *)from, .msg_iovlen = count}, 0);
}

EXPORT ssize_t send(int fd, const void *from, size_t size, int flags) {
  return is_game(fd) ? transmit_from(fd, from, size, flags) : REAL(send)(fd, from, size, flags);
}

EXPORT ssize_t sendto(int fd, const void *from, size_t size, int flags, address_in to, socklen_t to_size) {
  return is_game(fd) ? transmit_from(fd, from, size, flags) : REAL(sendto)(fd, from, size, flags, to, to_size);
}

EXPORT ssize_t sendmsg(int fd, const struct msghdr *from, int flags) {
  return is_game(fd) ? transmit(fd, from, flags) : REAL(sendmsg)(fd, from, flags);
}
