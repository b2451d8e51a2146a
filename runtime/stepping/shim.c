/*
 * Loaded with LD_PRELOAD into an unchanged server. It skips the sleep after each snapshot, and holds
 * the server until the replayer has sent the next step's inputs. docs/stepping.md has the protocol.
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

/* The function that we stand in front of. */
#define REAL(name)                                                    \
  ({                                                                  \
    static __typeof__(&name) next;                                    \
    if (!next) next = (__typeof__(&name))dlsym(RTLD_NEXT, #name);     \
    next;                                                             \
  })

enum { POLL_NS = 20000, FULL_BUFFER_BYTES = 32768, FULL_BUFFER_WAIT_MS = 200, DELIVERY_WAIT_MS = 4000 };

static atomic_int stepping;
static atomic_int has_owner;
static pthread_t owner; /* The thread that serves the game socket. No other is touched. */
static int channel = -1;
static int game_fd = -1;
static struct stat game; /* By inode, which covers every duplicate of the descriptor. */
static unsigned long long bytes_sent, bytes_read;
static int must_hold = 1;
static int skips_sleep;

static int tell(const char *line) { return REAL(send)(channel, line, strlen(line), MSG_NOSIGNAL) > 0; }

/* The replayer answers each line with one line, so nothing is ever read past the end of it. */
static int ask(const char *line, char *answer, size_t size) {
  size_t filled = 0;
  if (!tell(line)) return 0;
  while (filled == 0 || answer[filled - 1] != '\n') {
    ssize_t count = REAL(recv)(channel, answer + filled, size - 1 - filled, 0);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return 0;
    filled += count;
  }
  answer[filled] = 0;
  return 1;
}

static int open_channel(void) {
  const char *address = getenv("SR_TAPE_STEP");
  const char *colon = address ? strrchr(address, ':') : NULL;
  if (!colon) return 0;
  struct sockaddr_in to = {.sin_family = AF_INET, .sin_port = htons(atoi(colon + 1))};
  int on = 1;
  to.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  channel = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  setsockopt(channel, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (connect(channel, (struct sockaddr *)&to, sizeof to) == 0) return 1;
  close(channel);
  return 0;
}

/* Offers each accepted socket to the replayer, which knows the game's by its port. */
static int offer(int fd) {
  int saved = errno, on = 1;
  struct sockaddr_in6 local = {0};
  socklen_t size = sizeof local;
  char line[64], answer[64];
  if (fd >= 0 && game_fd < 0 && getsockname(fd, (struct sockaddr *)&local, &size) == 0 &&
      (local.sin6_family == AF_INET || local.sin6_family == AF_INET6) && open_channel()) {
    snprintf(line, sizeof line, "hello %d\n", ntohs(local.sin6_port));
    if (ask(line, answer, sizeof answer) && strcmp(answer, "ok\n") == 0 && fstat(fd, &game) == 0) {
      /* With Nagle on, the body of each snapshot would wait 40 ms for an ACK. */
      setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      game_fd = fd;
      stepping = 1;
    } else {
      close(channel);
    }
  }
  errno = saved;
  return fd;
}

static int is_game(int fd) {
  struct stat other;
  int saved = errno;
  int same = stepping && fstat(fd, &other) == 0 && other.st_ino == game.st_ino && other.st_dev == game.st_dev;
  errno = saved;
  return same;
}

/* For a read or a send. The first thread to make one owns the socket. */
static int uses_game(int fd) {
  int same = is_game(fd);
  if (same && !has_owner) {
    owner = pthread_self();
    has_owner = 1;
  }
  if (same && !pthread_equal(owner, pthread_self())) {
    stepping = same = 0;
    tell("quit it uses the game socket from more than one thread\n");
  }
  if (same) game_fd = fd;
  return same;
}

static long long now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* The grant and the inputs use different sockets, so the grant can come first. */
static void await_bytes(unsigned long long granted) {
  const struct timespec pause = {0, POLL_NS};
  long long since = 0;
  int waiting = 0, before = -1;
  while (ioctl(game_fd, FIONREAD, &waiting) == 0 && bytes_read + waiting < granted) {
    if (waiting != before) since = now_ms();
    before = waiting;
    /* A full receive buffer takes no more until the server reads. */
    if (now_ms() - since > (waiting >= FULL_BUFFER_BYTES ? FULL_BUFFER_WAIT_MS : DELIVERY_WAIT_MS)) return;
    REAL(nanosleep)(&pause, NULL);
  }
}

static void hold(void) {
  char line[64], answer[64];
  unsigned long long granted;
  int saved = errno;
  if (!must_hold) return;
  must_hold = 0;
  snprintf(line, sizeof line, "hold %llu\n", bytes_sent);
  /* On "off", or once the replayer has gone, the server runs free and finds its client gone. */
  if (ask(line, answer, sizeof answer) && sscanf(answer, "go %llu", &granted) == 1) await_bytes(granted);
  else stepping = 0;
  errno = saved;
}

static int before_read(int fd) {
  if (!uses_game(fd)) return 0;
  hold();
  /* A sleep after this is part of the update. */
  skips_sleep = 0;
  return 1;
}

static ssize_t after_read(int counts, ssize_t result) {
  if (counts && result > 0) bytes_read += result;
  return result;
}

static ssize_t after_send(int counts, ssize_t result) {
  if (counts && result > 0) {
    bytes_sent += result;
    must_hold = skips_sleep = 1;
  }
  return result;
}

static int skip_sleep(void) {
  if (!stepping || !has_owner || !pthread_equal(owner, pthread_self()) || !skips_sleep) return 0;
  hold();
  return 1;
}

#define READING(flags, call)                                  \
  int counts = before_read(fd) && !((flags) & MSG_PEEK);      \
  return after_read(counts, call)

#define SENDING(call)         \
  int counts = uses_game(fd); \
  return after_send(counts, call)

#ifdef __GLIBC__
typedef __SOCKADDR_ARG address_out;
typedef __CONST_SOCKADDR_ARG address_in;
#else
typedef struct sockaddr *address_out;
typedef const struct sockaddr *address_in;
#endif

int accept(int fd, address_out from, socklen_t *size) { return offer(REAL(accept)(fd, from, size)); }
int accept4(int fd, address_out from, socklen_t *size, int flags) { return offer(REAL(accept4)(fd, from, size, flags)); }

/* A server may switch Nagle back on by itself. */
int setsockopt(int fd, int level, int name, const void *value, socklen_t size) {
  return level == IPPROTO_TCP && name == TCP_NODELAY && is_game(fd) ? 0 : REAL(setsockopt)(fd, level, name, value, size);
}

ssize_t read(int fd, void *to, size_t size) { READING(0, REAL(read)(fd, to, size)); }
ssize_t readv(int fd, const struct iovec *to, int count) { READING(0, REAL(readv)(fd, to, count)); }
ssize_t recv(int fd, void *to, size_t size, int flags) { READING(flags, REAL(recv)(fd, to, size, flags)); }
ssize_t recvmsg(int fd, struct msghdr *to, int flags) { READING(flags, REAL(recvmsg)(fd, to, flags)); }
ssize_t recvfrom(int fd, void *to, size_t size, int flags, address_out from, socklen_t *from_size) {
  READING(flags, REAL(recvfrom)(fd, to, size, flags, from, from_size));
}

/* Fortified C calls these in place of read and recv. */
ssize_t __read_chk(int fd, void *to, size_t size, size_t room) { return size > room ? (abort(), -1) : read(fd, to, size); }
ssize_t __recv_chk(int fd, void *to, size_t size, size_t room, int flags) {
  return size > room ? (abort(), -1) : recv(fd, to, size, flags);
}

int poll(struct pollfd *fds, nfds_t count, int timeout) {
  for (nfds_t index = 0; stepping && index < count; index++) {
    if ((fds[index].events & POLLIN) && uses_game(fds[index].fd)) hold();
  }
  return REAL(poll)(fds, count, timeout);
}

ssize_t write(int fd, const void *from, size_t size) { SENDING(REAL(write)(fd, from, size)); }
ssize_t writev(int fd, const struct iovec *from, int count) { SENDING(REAL(writev)(fd, from, count)); }
ssize_t send(int fd, const void *from, size_t size, int flags) { SENDING(REAL(send)(fd, from, size, flags)); }
ssize_t sendmsg(int fd, const struct msghdr *from, int flags) { SENDING(REAL(sendmsg)(fd, from, flags)); }
ssize_t sendto(int fd, const void *from, size_t size, int flags, address_in to, socklen_t to_size) {
  SENDING(REAL(sendto)(fd, from, size, flags, to, to_size));
}

int usleep(useconds_t time) { return skip_sleep() ? 0 : REAL(usleep)(time); }
int nanosleep(const struct timespec *time, struct timespec *left) { return skip_sleep() ? 0 : REAL(nanosleep)(time, left); }
int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
  return skip_sleep() ? 0 : REAL(clock_nanosleep)(clock, flags, time, left);
}
