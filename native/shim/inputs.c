/*
 * The client's bytes become readable only at moments that a replay can find again: right after a snapshot, while
 * every thread is blocked, and when a spinning loop's clock moves.
 */
#include "shim.h"
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <sys/ioctl.h>

#define ARRIVAL_WAIT (4 * SECOND)
#define READER_BUDGET (20 * MS)
/* A receive buffer holds at least this, so it is safe to wait for. */
enum { BUFFER_BYTES = 32768, HIDING_LOW_MARK = 1 << 20, VECTORS_MAX = 16 };

uint64_t bytes_read;

static uint64_t readable_bytes;
/* In a recording, while every thread is blocked: what arrives is readable at once. */
static bool is_open;
/* The clock's count of moves at the last delivery before a wake. */
static uint64_t delivered_before_move = UINT64_MAX;
static int deliveries_made;
static atomic_bool is_awaited;
static bool is_hiding;

static uint64_t queued(void) {
  int count = 0;
  raw_syscall(SYS_ioctl, game_fd, FIONREAD, (long)&count, 0, 0, 0);
  return count;
}

/* A high low-water mark keeps poll and epoll quiet, and lowering it wakes them. */
static void hide(bool hides) {
  int mark = hides ? HIDING_LOW_MARK : 1;
  if (hides != is_hiding) REAL(setsockopt)(game_fd, SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof mark);
  is_hiding = hides;
}

static void update_readiness(void) {
  if (is_awaited && is_connected && mode != OFF) hide(!is_open && readable_bytes == bytes_read);
}

void inputs_release(void) { hide(false); }

void inputs_are_awaited(void) {
  if (is_awaited) return;
  lock();
  is_awaited = true;
  update_readiness();
  unlock();
}

/* A step and its inputs come on different sockets, so the step can come first. */
static void await_arrival(uint64_t bytes) {
  int64_t started = real_now();
  while (mode != OFF && bytes_read + queued() < bytes) {
    if (real_now() - started > ARRIVAL_WAIT) quit("its inputs did not arrive");
    kernel_pause(20 * US);
    inputs_check();
    channel_check();
  }
  time_held += real_now() - started;
}

static int64_t moment_of(int64_t time) { return time == NEVER ? NEVER : 1 + (time - step_start) / US; }

static bool make_readable(uint64_t bytes) {
  bool grows = bytes > readable_bytes;
  if (grows) readable_bytes = bytes, is_idle = false;
  if (grows && mode == STEPPING) await_arrival(smaller(bytes, bytes_read + BUFFER_BYTES));
  is_open = false;
  update_readiness();
  return grows;
}

static bool deliver_arrived(int64_t moment) {
  if (!make_readable(bytes_read + queued())) return false;
  channel_tell("input %" PRIu64 " %" PRId64 "\n", readable_bytes, moment);
  return true;
}

static bool deliver_up_to(int64_t moment) {
  while (deliveries_made < step.delivery_count && step.deliveries[deliveries_made].moment <= moment)
    if (make_readable(step.deliveries[deliveries_made++].bytes)) return true;
  return make_readable(0);
}

bool inputs_deliver_next(int64_t next_time) {
  if (mode == STEPPING) return deliver_up_to(larger(moment_of(now), moment_of(next_time) - 1));
  /* Once for each move, or a flood of inputs would keep the clock still. */
  if (!is_open && delivered_before_move == clock_moves) return false;
  delivered_before_move = clock_moves;
  return deliver_arrived(moment_of(now));
}

/* A thread that waits for the socket must have passed the bytes on before the loop goes on. */
static void let_reader_finish(void) {
  if (is_awaited) threads_settle(READER_BUDGET);
}

void inputs_deliver_while_running(int64_t next_time) {
  while (inputs_deliver_next(next_time)) let_reader_finish();
}

void inputs_begin_step(void) {
  deliveries_made = 0;
  if (mode == RECORDING && deliver_arrived(0)) let_reader_finish();
  while (mode == STEPPING && deliver_up_to(0)) let_reader_finish();
}

bool inputs_are_open(void) { return is_open; }

void inputs_open(void) {
  is_open = true;
  update_readiness();
}

/* What the kernel has received, less what it still holds, is what the server has really read. */
void inputs_check(void) {
  enum { BYTES_RECEIVED = 16 };
  uint64_t info[BYTES_RECEIVED + 1] = {0};
  socklen_t size = sizeof info;
  getsockopt(game_fd, IPPROTO_TCP, TCP_INFO, info, &size);
  /* The end of the stream counts as one byte. */
  if (info[BYTES_RECEIVED] > bytes_read + queued() + 1) quit("it reads its socket in a way that the shim cannot see");
}

static size_t size_of(const struct msghdr *message) {
  size_t size = 0;
  for (size_t index = 0; index < (size_t)message->msg_iovlen; index++) size += message->msg_iov[index].iov_len;
  return size;
}

/* Fills at most `most` bytes of the message's buffers, after the first `skipped`. */
static ssize_t receive_part(int fd, struct msghdr *message, int flags, size_t skipped, size_t most) {
  struct iovec parts[VECTORS_MAX];
  struct msghdr part = {.msg_iov = parts};
  for (size_t index = 0; index < (size_t)message->msg_iovlen && part.msg_iovlen < VECTORS_MAX && most > 0; index++) {
    struct iovec whole = message->msg_iov[index];
    size_t start = smaller(skipped, whole.iov_len), size = smaller(whole.iov_len - start, most);
    skipped -= start, most -= size;
    if (size > 0) parts[part.msg_iovlen++] = (struct iovec){(char *)whole.iov_base + start, size};
  }
  message->msg_namelen = message->msg_controllen = message->msg_flags = 0;
  return REAL(recvmsg)(fd, &part, flags);
}

static ssize_t take_readable(int fd, struct msghdr *message, int flags, size_t skipped) {
  char byte;
  game_fd = fd;
  if (is_open && queued() > 0) deliver_arrived(moment_of(now));
  if (readable_bytes == bytes_read) {
    unseen_check_at_empty_read();
    /* The end of the stream is never hidden. */
    ssize_t next = REAL(recv)(fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    if (next == 0) step_unmark();
    return next > 0 ? (errno = EAGAIN, -1) : next;
  }
  if (mode == STEPPING) await_arrival(bytes_read + 1);
  ssize_t count = receive_part(fd, message, flags | MSG_DONTWAIT, skipped, readable_bytes - bytes_read);
  if (count > 0 && !(flags & MSG_PEEK)) bytes_read += count;
  update_readiness();
  return count;
}

static ssize_t receive(int fd, struct msghdr *message, int flags) {
  size_t size = size_of(message), filled = 0;
  bool blocks = !(flags & MSG_DONTWAIT) && !(fcntl(fd, F_GETFL) & O_NONBLOCK);
  bool wants_all = blocks && (flags & MSG_WAITALL) && !(flags & MSG_PEEK);
  while (filled < size) {
    lock();
    bool is_held = mode != OFF;
    ssize_t count = is_held ? take_readable(fd, message, flags, filled) : 0;
    int error = errno;
    if (is_held && (count > 0 || !blocks)) step_mark();
    unlock();
    if (!is_held) count = receive_part(fd, message, flags, filled, size), error = errno;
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

EXPORT ssize_t read(int fd, void *to, size_t size) { return is_game(fd) ? receive_into(fd, to, size, 0) : REAL(read)(fd, to, size); }

EXPORT ssize_t recv(int fd, void *to, size_t size, int flags) {
  return is_game(fd) ? receive_into(fd, to, size, flags) : REAL(recv)(fd, to, size, flags);
}

EXPORT ssize_t recvfrom(int fd, void *to, size_t size, int flags, address_out from, socklen_t *from_size) {
  if (!is_game(fd)) return REAL(recvfrom)(fd, to, size, flags, from, from_size);
  if (from_size) *from_size = 0;
  return receive_into(fd, to, size, flags);
}

EXPORT ssize_t readv(int fd, const struct iovec *to, int count) {
  if (!is_game(fd)) return REAL(readv)(fd, to, count);
  return receive(fd, &(struct msghdr){.msg_iov = (struct iovec *)to, .msg_iovlen = count}, 0);
}

EXPORT ssize_t recvmsg(int fd, struct msghdr *to, int flags) { return is_game(fd) ? receive(fd, to, flags) : REAL(recvmsg)(fd, to, flags); }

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
  *argument = is_open ? queued() : readable_bytes - bytes_read;
  unlock();
  return 0;
}
