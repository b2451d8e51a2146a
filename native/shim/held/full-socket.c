/*
 * Where the server found its socket full. A recording notes that in a file, and a replay cuts the same writes short. Each
 * entry is three numbers of 8 bytes: a frame, a place in it, and how many writes were refused there.
 */
#include "../shim.h"
#include <inttypes.h>
#include <sys/epoll.h>

/* A server that retries without a pause would have a replay take as long as its client did. */
enum { REFUSALS_MAX = 100000, WATCHES_MAX = 8 };

static struct refusal {
  int64_t frame, offset, count;
} refusal = {-1, 0, 0};
static int64_t number = -1, refused;
static struct watch {
  int epoll_fd, fd;
  struct epoll_event event;
} watches[WATCHES_MAX];

static bool transfer(long call) {
  int fd = kernel_open(AT_FDCWD, settings.refusals_path, O_RDWR | O_CREAT);
  bool is_whole = raw_syscall(call, fd, (long)&refusal, sizeof refusal, number * sizeof refusal, 0, 0) == sizeof refusal;
  kernel_close(fd);
  return is_whole;
}

void full_socket_note(int64_t frame, int64_t offset, bool is_refused) {
  if (frame != refusal.frame || offset != refusal.offset) number += refusal.frame != NEVER, refusal = (struct refusal){frame, offset, 0};
  else if (refusal.count == REFUSALS_MAX) return;
  refusal.count += is_refused;
  transfer(SYS_pwrite64);
}

/* For --network full. Every other frame is cut twice: before it, in its prefix, after that, or in its body. */
static void make_up(void) {
  static const int offsets[] = {7, 9, 2, 6, 4, 8, 0, 5, 1, 3};
  refusal = (struct refusal){1 + number / 2 * 2, offsets[number % 10], number % 2 == 0 ? 1 + number % 3 : number / 2 % 2};
  transfer(SYS_pwrite64);
}

static void take_next(void) {
  number++, refused = 0;
  if (settings.fills_socket) make_up();
  else if (!transfer(SYS_pread64)) refusal.frame = NEVER;
}

bool full_socket_is_coming(void) {
  if (number < 0) take_next();
  return refusal.frame != NEVER;
}

int64_t full_socket_room(int64_t frame, int64_t offset, bool is_new_write) {
  while (refusal.frame < frame || (refusal.frame == frame && refusal.offset < offset) ||
         (refusal.frame == frame && refusal.offset == offset && is_new_write && refused == refusal.count))
    take_next();
  if (refusal.frame != frame) return NEVER;
  if (refusal.offset > offset) return refusal.offset - offset;
  if (refused == 0) channel_tell("full %" PRId64 "\n", frame);
  refused += is_new_write;
  /* An event loop hears that there is room only as that changes, or when it asks anew. */
  for (struct watch *watch = watches; watch < watches + WATCHES_MAX; watch++)
    if (watch->fd) raw_syscall(SYS_epoll_ctl, watch->epoll_fd, EPOLL_CTL_MOD, watch->fd, (long)&watch->event, 0, 0);
  return 0;
}

void full_socket_note_watch(int epoll_fd, int fd, const void *event) {
  struct watch *place = NULL;
  for (struct watch *watch = watches; watch < watches + WATCHES_MAX; watch++)
    if ((watch->fd == fd && watch->epoll_fd == epoll_fd) || (!place && watch->fd == 0)) place = watch;
  if (place) *place = event ? (struct watch){epoll_fd, fd, *(const struct epoll_event *)event} : (struct watch){0};
}
