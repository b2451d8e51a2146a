/* Lines of text to and from sr-tape. builds/shim/channel.ts is the other end. Without them the shim quits. */
#include "../shim.h"
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdarg.h>

#define ANSWER_WAIT (5 * SECOND)

struct step step;
bool is_ending;

static int channel = -1;
static int game_port;
static char buffer[64 * STEP_ITEMS_MAX];
static size_t line_start, filled;

bool channel_is_open(void) { return channel >= 0; }

void channel_close(void) {
  if (channel >= 0) kernel_close(channel);
  channel = -1;
}

void quit(const char *reason) {
  if (mode == OFF) return;
  release_clock();
  mode = OFF;
  if (reason) channel_tell("quit %s\n", reason);
  settings.mode = OFF;
  channel_close();
  log_end();
  game_hide_bytes(false);
  threads_set_free();
}

/* Play must not wait for the recorder, so a full channel ends the recording of the clock. */
void channel_send(const char *line, long length) {
  int flags = MSG_NOSIGNAL | (settings.mode == RECORDING ? MSG_DONTWAIT : 0);
  for (long sent = 0, count; sent < length; sent += larger(count, 0)) {
    count = raw_syscall(SYS_sendto, channel, (long)(line + sent), length - sent, flags, 0, 0);
    if (count <= 0 && errno != EINTR) return quit(NULL);
  }
}

void channel_tell(const char *format, ...) {
  static char line[24 * STEP_ITEMS_MAX];
  va_list arguments;
  va_start(arguments, format);
  int length = smaller(vsnprintf(line, sizeof line, format, arguments), sizeof line - 1);
  va_end(arguments);
  channel_send(line, length);
}

static char *read_line(int64_t timeout) {
  int64_t deadline = timeout == NEVER ? NEVER : real_now() + timeout;
  while (channel >= 0) {
    char *line = buffer + line_start, *end = memchr(line, '\n', filled - line_start);
    if (end) {
      *end = 0;
      line_start = end + 1 - buffer;
      return line;
    }
    memmove(buffer, line, filled -= line_start);
    line_start = 0;
    if (!kernel_poll(channel, POLLIN, smaller(deadline - real_now(), SECOND))) {
      if (real_now() < deadline) continue;
      return NULL;
    }
    long count = raw_syscall(SYS_read, channel, (long)(buffer + filled), sizeof buffer - filled, 0, 0, 0);
    if (count > 0) filled += count;
    else if (count == 0 && is_mid_update && !is_ending) return is_ending = true, NULL;
    else if (count == 0 || errno != EINTR) quit(NULL);
  }
  return NULL;
}

/* The port can come at any time after the first listen. */
static char *read_answer(int64_t timeout) {
  char *line = read_line(timeout);
  if (line && strncmp(line, "game ", 5) == 0) game_port = atoi(line + 5);
  return line;
}

/* It waits for the answer, so sr-tape knows of the shim before the server prints its port. */
void channel_announce(int port) {
  if (channel < 0) {
    struct sockaddr_in to = {.sin_family = AF_INET, .sin_port = htons(settings.channel_port)};
    to.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    channel = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    kernel_set_option(channel, IPPROTO_TCP, TCP_NODELAY, 1);
    if (raw_syscall(SYS_connect, channel, (long)&to, sizeof to, 0, 0, 0) != 0) return quit(NULL);
  }
  if (game_port != 0) return;
  channel_tell("listen %d %d\n", port, getpid());
  for (char *line; (line = read_answer(ANSWER_WAIT));)
    if (strcmp(line, "ok") == 0) return;
  quit(NULL);
}

int channel_game_port(void) {
  while (game_port == 0 && read_answer(0)) continue;
  return game_port;
}

bool channel_read_step(void) {
  int64_t started = real_now();
  char *next = read_line(NEVER);
  step.sample_count = step.delivery_count = step.poll_count = step.length = 0;
  if (next && strncmp(next, "length ", 7) == 0) {
    step.length = strtoll(next + 7, &next, 10), step.slept = strtoll(next, &next, 10);
    while (*next == ' ' && step.poll_count < POLLS_MAX) step.polls[step.poll_count++] = strtoll(next, &next, 10);
    next = read_line(NEVER);
  }
  time_held += real_now() - started;
  if (!next && is_ending) return true;
  if (next && strcmp(next, "live") == 0) return false;
  if (!next || strncmp(next, "go ", 3) != 0) return quit(NULL), true;
  step.is_last = strtol(next + 3, &next, 10);
  step.sample_count = smaller(strtol(next, &next, 10), STEP_ITEMS_MAX);
  for (int index = 0; index < step.sample_count; index++) step.samples[index] = strtoll(next, &next, 10) * CLOCK_UNIT;
  for (; *next == ' ' && step.delivery_count < STEP_ITEMS_MAX; step.delivery_count++) {
    step.deliveries[step.delivery_count].bytes = strtoull(next, &next, 10);
    int64_t moment = strtoll(next, &next, 10);
    step.deliveries[step.delivery_count].moment = llabs(moment), step.deliveries[step.delivery_count].is_rest = moment < 0;
  }
  return true;
}

void channel_check(void) {
  if (channel >= 0 && !is_mid_update && kernel_poll(channel, POLLRDHUP, 0)) quit(NULL);
}

/*
 * The proxy's own socket takes as much as the server's would have. Once that is full, the server's takes no more than
 * the proxy's end has room for, or a client that stops reading would go unnoticed for twice as long.
 */
void channel_take_news(void) {
  for (char *line; (line = read_line(0));) kernel_set_option(game_fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, strcmp(line, "behind") == 0);
}

void channel_finish_update(void) {
  if (is_ending) quit(NULL);
}
