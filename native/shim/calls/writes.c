/* The calls that send a snapshot, write a line of the log, or wake another thread through a descriptor. */
#include "../shim.h"

/* What is left of the first buffer that has not gone out whole. */
static struct iovec unsent_part(const struct msghdr *message, size_t sent) {
  for (size_t index = 0; index < (size_t)message->msg_iovlen; sent -= message->msg_iov[index++].iov_len) {
    struct iovec part = message->msg_iov[index];
    if (sent < part.iov_len) return (struct iovec){(char *)part.iov_base + sent, part.iov_len - sent};
  }
  return (struct iovec){NULL, 0};
}

static bool can_refuse(int fd, int flags) { return !kernel_blocks(fd, flags) || (!settings.fills_socket && kernel_has_timeout(fd, SO_SNDTIMEO)); }

/* A replay's own socket may be full at any moment, so there the server never finds it so. */
static ssize_t send_whole(int fd, const struct msghdr *message, int flags) {
  for (size_t sent = 0;;) {
    struct iovec rest = unsent_part(message, sent);
    if (sent > 0 && rest.iov_len == 0) return sent;
    ssize_t count = sent == 0 ? REAL(sendmsg)(fd, message, flags) : REAL(send)(fd, rest.iov_base, rest.iov_len, flags);
    if (count > 0) sent += count;
    else if (count == 0 || errno != EAGAIN || mode != STEPPING) return sent > 0 ? (ssize_t)sent : count;
    else kernel_poll(fd, POLLOUT, SECOND);
  }
}

static ssize_t send_and_follow(int fd, const struct msghdr *message, int flags, bool is_refusable) {
  /* The report goes first, so that sr-tape never waits for it. But a write that is refused begins no snapshot. */
  if (mode != OFF && !is_in_frame && !is_refusable) step_end();
  int64_t started = real_now();
  self->is_held_up = true;
  if (!is_refusable) unlock();
  ssize_t count = mode == STEPPING ? send_whole(fd, message, flags) : REAL(sendmsg)(fd, message, flags);
  int saved = errno;
  if (!is_refusable) lock();
  self->is_held_up = false;
  time_held += real_now() - started;
  for (ssize_t left = count, index = 0; left > 0; left -= message->msg_iov[index++].iov_len)
    steps_follow(message->msg_iov[index].iov_base, smaller(left, message->msg_iov[index].iov_len));
  errno = saved;
  return count;
}

static ssize_t send_recorded(int fd, const struct msghdr *message, int flags) {
  bool is_refusable = !kernel_blocks(fd, flags);
  channel_take_news();
  ssize_t count = send_and_follow(fd, message, flags, is_refusable);
  int saved = errno;
  if (mode == RECORDING && (count < 0 ? saved == EAGAIN : unsent_part(message, count).iov_len > 0)) {
    full_socket_note(steps - is_in_frame, frame_offset, count < 0);
    steps_begin_early();
  }
  errno = saved;
  return count;
}

/* In pieces, each within one frame, up to where the socket is to be full. */
static ssize_t send_until_full(int fd, const struct msghdr *message, int flags) {
  size_t sent = 0;
  for (struct iovec rest; (rest = unsent_part(message, sent)).iov_len > 0;) {
    int64_t room = mode == STEPPING ? full_socket_room(steps - is_in_frame, frame_offset, sent == 0) : NEVER;
    if (room == 0) {
      (void)PROBED(probe_note_cut(true));
      if (!settings.fills_socket) steps_begin_early();
      return sent > 0 ? (ssize_t)sent : (errno = EAGAIN, -1);
    }
    if (mode == STEPPING) rest.iov_len = smaller(smaller(rest.iov_len, room), steps_bytes_missing());
    ssize_t count = send_and_follow(fd, &(struct msghdr){.msg_iov = &rest, .msg_iovlen = 1}, flags, false);
    if (count <= 0) return sent > 0 ? (ssize_t)sent : count;
    sent += count;
  }
  return sent;
}

static ssize_t transmit(int fd, const struct msghdr *message, int flags) {
  if (unsent_part(message, 0).iov_len == 0) return REAL(sendmsg)(fd, message, flags);
  lock();
  scheduler_enter();
  overlap_cancel();
  game_fd = fd;
  ssize_t count = mode == RECORDING                                        ? send_recorded(fd, message, flags)
                  : full_socket_is_coming() && can_refuse(fd, flags) ? send_until_full(fd, message, flags)
                                                                           : send_and_follow(fd, message, flags, false);
  int saved = errno;
  unlock();
  errno = saved;
  return count;
}

static ssize_t transmit_from(int fd, const void *from, size_t size, int flags) {
  return transmit(fd, &(struct msghdr){.msg_iov = &(struct iovec){(void *)from, size}, .msg_iovlen = 1}, flags);
}

/* A thread that waits for room in the log's pipe is not idle. */
static void before_write(int fd) {
  if (self && (fd == STDOUT_FILENO || fd == STDERR_FILENO)) self->is_held_up = true;
}

static ssize_t after_write(int fd, ssize_t result) {
  int saved = errno;
  if (self) self->is_held_up = false;
  file_restamp(fd);
  if (takes_turns && holds_waits() && thread_count > 1 && fd > STDERR_FILENO) {
    lock();
    if (turns_wake_ready()) scheduler_offer_turn(AT_WAKE);
    unlock();
  }
  errno = saved;
  return result;
}

#define WRITING(call) (before_write(fd), after_write(fd, call))

EXPORT ssize_t write(int fd, const void *from, size_t size) {
  return is_game(fd) ? transmit_from(fd, from, size, 0) : WRITING(REAL(write)(fd, from, size));
}

EXPORT ssize_t writev(int fd, const struct iovec *from, int count) {
  if (!is_game(fd)) return WRITING(REAL(writev)(fd, from, count));
  return transmit(fd, &(struct msghdr){.msg_iov = (struct iovec *)from, .msg_iovlen = count}, 0);
}

EXPORT ssize_t send(int fd, const void *from, size_t size, int flags) {
  return is_game(fd) ? transmit_from(fd, from, size, flags) : WRITING(REAL(send)(fd, from, size, flags));
}

EXPORT ssize_t sendto(int fd, const void *from, size_t size, int flags, address_in to, socklen_t to_size) {
  return is_game(fd) ? transmit_from(fd, from, size, flags) : WRITING(REAL(sendto)(fd, from, size, flags, to, to_size));
}

EXPORT ssize_t sendmsg(int fd, const struct msghdr *from, int flags) {
  return is_game(fd) ? transmit(fd, from, flags) : WRITING(REAL(sendmsg)(fd, from, flags));
}
