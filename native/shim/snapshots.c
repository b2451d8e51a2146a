/* Follows the frames that the server sends. A frame's first byte ends a step, and its last byte begins the next. */
#include "shim.h"
#include <inttypes.h>

#define WRITER_BUDGET (2 * MS)
#define TICKER_BUDGET (500 * US)

uint64_t steps;
bool has_sent_since_wake;
int64_t time_held;

static uint64_t bytes_sent;
static unsigned char prefix[4];
static size_t prefix_filled;
static uint64_t body_left;
static bool is_in_frame, is_marked, marks_at_once, has_ended;
static bool is_log[STDERR_FILENO + 1];
static int64_t step_began;

static void write_mark(uint32_t number) {
  char mark[16];
  snprintf(mark, sizeof mark, "\036sr%08" PRIx32 "\036", number);
  for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
    int flags = MSG_NOSIGNAL | (mode == STEPPING ? 0 : MSG_DONTWAIT);
    if (is_log[fd]) raw_syscall(SYS_sendto, fd, (long)mark, strlen(mark), flags, 0, 0);
  }
}

void step_mark(void) {
  if (is_marked || is_in_frame || has_ended || mode == OFF) return;
  is_marked = true;
  write_mark(steps);
  if ((int64_t)steps == settings.debugged_step) debugger_await();
}

void step_unmark(void) {
  if (!has_ended) write_mark(UINT32_MAX);
  has_ended = true;
}

static void begin_step(void) {
  is_marked = false;
  /* Where the loop sleeps, what it logs after the snapshot still belongs to that step. */
  if (marks_at_once) step_mark();
  if (mode == STEPPING) channel_read_step();
  if (mode != OFF) inputs_begin_step();
  if (marks_at_once && steps > 0 && runs_the_loop) scheduler_end_overdue_waits();
  step_began = real_now() - time_held;
}

void step_first(void) {
  /* Marks go only to sr-tape itself, which takes them out again. They must not reach a user's file or pipe. */
  for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
    struct ucred reader = {0};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &reader, &(socklen_t){sizeof reader});
    is_log[fd] = reader.pid == settings.recorder_pid;
  }
  marks_at_once = true;
  begin_step();
  unseen_start();
}

static void end_step(void) {
  static char samples[21 * STEP_ITEMS_MAX];
  int64_t work = real_now() - time_held - step_began;
  unseen_check_at_snapshot();
  threads_settle_new();
  /* A thread that only writes runs beside the loop, which must see the same clock each time. */
  bool is_writer = !runs_the_loop && steps > 0;
  /* So must a thread that only wakes the loop, and goes back to sleep. */
  bool has_ticker = clock_slept_this_step() && last_woken != threads_own_id();
  if (is_writer) threads_settle(WRITER_BUDGET);
  else if (has_ticker) threads_await(last_woken, TICKER_BUDGET);
  step_mark();
  marks_at_once = steps > 0 && !clock_slept_this_step() && !is_spinning;
  int64_t moved = clock_snapshot();
  if (is_writer || has_ticker) scheduler_postpone_loop(moved);
  int length = samples[0] = 0;
  for (int index = 0; mode == RECORDING && index < step.sample_count; index++)
    length += sprintf(samples + length, " %" PRId64, step.samples[index] / CLOCK_UNIT);
  if (mode == RECORDING) step.sample_count = 0;
  inputs_check();
  variables_tell();
  if (mode == OFF) return;
  channel_tell("step %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %d%s\n", bytes_sent, bytes_read, now / US, work / US,
               outran_a_thread, samples);
  has_sent_since_wake = is_in_frame = true;
  steps++;
}

/* With "auto", the order that gives the first frame the smaller length holds. */
static uint64_t length_in_prefix(size_t size) {
  uint64_t big = 0, little = 0;
  for (size_t index = 0; index < size; index++) {
    big = big << 8 | prefix[index];
    little |= (uint64_t)prefix[index] << 8 * index;
  }
  if (settings.prefix[0] == 'a' && big != little) strcpy(settings.prefix, big < little ? "u32be" : "u32le");
  return settings.prefix[3] == 'l' ? little : big;
}

static void follow(const unsigned char *bytes, size_t size) {
  size_t prefix_size = settings.prefix[1] == '1' ? 2 : 4;
  while (size > 0 && mode != OFF) {
    if (!is_in_frame) end_step();
    size_t taken = prefix_filled < prefix_size ? 1 : (size_t)smaller(size, body_left);
    if (prefix_filled == prefix_size) body_left -= taken;
    else if (prefix[prefix_filled++] = *bytes, prefix_filled == prefix_size) body_left = length_in_prefix(prefix_size);
    bytes += taken, size -= taken, bytes_sent += taken;
    if (prefix_filled < prefix_size || body_left > 0) continue;
    prefix_filled = is_in_frame = 0;
    begin_step();
  }
}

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
  if (mode != OFF && !is_in_frame && message->msg_iovlen > 0 && message->msg_iov[0].iov_len > 0) end_step();
  threads_in_shim++;
  unlock();
  int64_t started = real_now();
  ssize_t count = send_whole(fd, message, flags);
  int saved = errno;
  lock();
  threads_in_shim--;
  time_held += real_now() - started;
  for (ssize_t left = count, index = 0; left > 0; left -= message->msg_iov[index++].iov_len)
    follow(message->msg_iov[index].iov_base, smaller(left, message->msg_iov[index].iov_len));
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
