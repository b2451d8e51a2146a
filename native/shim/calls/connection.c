/* Finds the game's connection: the first one to the port that the server printed. */
#include "../shim.h"
#include <netinet/in.h>
#include <netinet/tcp.h>

#define CLIENT_WAIT (2 * SECOND)

static int port_of(int fd) {
  struct sockaddr_in6 local = {0};
  socklen_t size = sizeof local;
  getsockname(fd, (struct sockaddr *)&local, &size);
  return local.sin6_family == AF_INET || local.sin6_family == AF_INET6 ? ntohs(local.sin6_port) : 0;
}

EXPORT int listen(int fd, int backlog) {
  int result = REAL(listen)(fd, backlog), saved = errno;
  lock();
  if (result == 0 && port_of(fd) != 0 && !is_connected) {
    activate();
    if (mode != OFF) channel_announce(port_of(fd));
    listened_at = real_now();
  }
  unlock();
  errno = saved;
  return result;
}

/* A server that polls for its client gets it at the recorded time, after as many turns of its loop. */
static bool is_too_early(int listener) {
  static bool has_waited_for_client;
  if (mode != STEPPING || is_connected || uses_epoll || kernel_blocks(listener, 0)) return false;
  lock();
  int port = channel_game_port();
  bool may_be_game = port == 0 || port == port_of(listener);
  bool is_early = may_be_game && now / US * US < settings.before_accept;
  bool waits = may_be_game && !is_early && !has_waited_for_client;
  has_waited_for_client |= waits;
  unlock();
  if (waits) lock(), kernel_poll(listener, POLLIN, CLIENT_WAIT), unlock();
  return is_early;
}

static bool is_from_client(int fd) {
  lock();
  /* The port was sent before the client connected, but on another socket. */
  for (int64_t end = real_now() + CLIENT_WAIT; mode != OFF && channel_game_port() == 0 && real_now() < end;)
    kernel_pause(100 * US);
  bool is_ours = mode != OFF && !is_connected && channel_game_port() == port_of(fd);
  unlock();
  return is_ours;
}

static void adopt(int fd) {
  /* The other threads first do what they did while the recorded server waited for its player. */
  lock();
  scheduler_enter();
  if (mode == STEPPING) scheduler_wait(&(struct wait){.deadline = settings.before_accept + US - 1, .is_passive = true});
  scheduler_give_way(NO_DEADLINES);
  if (mode != OFF && !is_connected && fstat(fd, &game_file) == 0) {
    /* With Nagle on, the body of each snapshot would wait 40 ms for an ACK. */
    if (mode == STEPPING) kernel_set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    game_fd = fd;
    is_connected = true;
    hide_from_children();
    clock_accept();
    crashes_start();
    step_first();
    watch_note_wake();
  }
  unlock();
}

EXPORT int accept4(int listener, address_out from, socklen_t *size, int flags) {
  if (holds_waits() && is_too_early(listener)) return errno = EAGAIN, -1;
  bool may_be_game = holds_waits() && !is_connected && port_of(listener) != 0;
  bool blocks = may_be_game && kernel_blocks(listener, 0);
  if (blocks) accepting_port = port_of(listener);
  descriptor_await(listener);
  int fd = REAL(accept4)(listener, from, size, flags), saved = errno;
  if (fd >= 0 && may_be_game && holds_waits() && !is_connected && is_from_client(fd)) adopt(fd);
  if (blocks) accepting_port = 0;
  errno = saved;
  return fd;
}

EXPORT int accept(int listener, address_out from, socklen_t *size) { return accept4(listener, from, size, 0); }

/* A server may switch Nagle back on by itself. */
EXPORT int setsockopt(int fd, int level, int name, const void *value, socklen_t size) {
  bool is_nagle = mode == STEPPING && level == IPPROTO_TCP && name == TCP_NODELAY && is_game(fd);
  return is_nagle ? 0 : REAL(setsockopt)(fd, level, name, value, size);
}
