/*
 * The client's bytes become readable only at moments that a replay can find again: right after a snapshot, while
 * every thread is blocked, and when a spinning loop's clock moves.
 */
#include "../shim.h"
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#define ARRIVAL_WAIT (4 * SECOND)
/* The moment of bytes that come as soon as those before them are read. The same is in store/clock.ts. */
#define ONCE_READ (INT64_C(1) << 50)
/* A receive buffer holds at least this, so it is safe to wait for. */
enum { BUFFER_BYTES = 32768, VECTORS_MAX = 16 };

uint64_t bytes_read;

static uint64_t readable_bytes, overdue_bytes;
/* In a recording, while every thread is blocked: what arrives is readable at once. */
static bool is_open;
/* The clock's count of moves at the last delivery before a wake. */
static uint64_t delivered_before_move = UINT64_MAX;
static int deliveries_made;
static atomic_bool is_awaited;

static void update_readiness(void) {
  if (is_awaited && is_connected && mode != OFF) game_hide_bytes(!is_open && readable_bytes == bytes_read);
}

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
  while (mode != OFF && bytes_read + game_bytes_queued() < bytes) {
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
  if (grows) readable_bytes = bytes, is_idle = false, deliveries++;
  if (grows && mode == STEPPING) await_arrival(smaller(bytes, bytes_read + BUFFER_BYTES));
  is_open = false;
  update_readiness();
  return grows;
}

static bool deliver_arrived(int64_t moment) {
  if (!make_readable(bytes_read + game_bytes_queued())) return false;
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

/* A step with fewer or shorter waits than the recorded one ends before some moments have come. */
void inputs_end_step(void) {
  for (; inputs_are_due() && !step.deliveries[deliveries_made].is_rest; deliveries_made++) overdue_bytes = step.deliveries[deliveries_made].bytes;
  deliveries_made = 0;
}

/* In a recording only once, or a flood of inputs would keep the loop from going on. */
bool inputs_deliver_at_start(void) {
  if (mode == RECORDING) return deliveries_made++ == 0 && deliver_arrived(0);
  return (overdue_bytes > readable_bytes && make_readable(overdue_bytes)) || deliver_up_to(0);
}

bool inputs_deliver_rest(void) {
  return mode == STEPPING && inputs_are_due() && step.deliveries[deliveries_made].is_rest && make_readable(step.deliveries[deliveries_made++].bytes);
}

bool inputs_are_due(void) { return deliveries_made < step.delivery_count; }

uint64_t inputs_readable(void) { return is_open ? game_bytes_queued() : readable_bytes - bytes_read; }

bool inputs_have_waiter(void) { return is_awaited; }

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
  if (info[BYTES_RECEIVED] > bytes_read + game_bytes_queued() + 1) quit("it reads its socket in a way that the shim cannot see");
}

/* Fills at most `most` bytes of the message's buffers, after the first `skipped`. */
ssize_t inputs_receive_part(int fd, struct msghdr *message, int flags, size_t skipped, size_t most) {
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

ssize_t inputs_take(int fd, struct msghdr *message, int flags, size_t skipped) {
  char byte;
  game_fd = fd;
  if (is_open && game_bytes_queued() > 0) deliver_arrived(moment_of(now));
  if (readable_bytes == bytes_read) {
    unseen_check_at_empty_read();
    if (is_ending) channel_tell("world wants-input %" PRIu64 "\n", steps - 1);
    /* The end of the stream is never hidden. */
    ssize_t next = REAL(recv)(fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    if (next == 0) log_end();
    return next > 0 ? (errno = EAGAIN, -1) : next;
  }
  if (mode == STEPPING) await_arrival(bytes_read + 1);
  ssize_t count = inputs_receive_part(fd, message, flags | MSG_DONTWAIT, skipped, readable_bytes - bytes_read);
  if (count > 0 && !(flags & MSG_PEEK)) bytes_read += count;
  if (mode == STEPPING && readable_bytes == bytes_read && inputs_are_due() && step.deliveries[deliveries_made].moment == ONCE_READ)
    make_readable(step.deliveries[deliveries_made++].bytes);
  update_readiness();
  return count;
}
