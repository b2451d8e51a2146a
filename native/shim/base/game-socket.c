/* The game's connection. */
#include "../shim.h"
#include <sys/ioctl.h>

enum { HIDING_LOW_MARK = 1 << 20 };

int game_fd = -1;
struct stat game_file;
atomic_int accepting_port;
int64_t listened_at = -NEVER / 2;

static bool is_hiding;

/* By inode, which covers every duplicate of the descriptor. */
bool is_game(int fd) {
  if (!is_connected || !holds_waits() || fd <= STDERR_FILENO) return false;
  struct stat other;
  int saved = errno;
  bool is_same = fstat(fd, &other) == 0 && other.st_ino == game_file.st_ino && other.st_dev == game_file.st_dev;
  errno = saved;
  return is_same;
}

uint64_t game_bytes_queued(void) {
  int count = 0;
  raw_syscall(SYS_ioctl, game_fd, FIONREAD, (long)&count, 0, 0, 0);
  return count;
}

/* A high low-water mark keeps poll and epoll quiet, and lowering it wakes them. */
void game_hide_bytes(bool hides) {
  if (hides != is_hiding) kernel_set_option(game_fd, SOL_SOCKET, SO_RCVLOWAT, hides ? HIDING_LOW_MARK : 1);
  is_hiding = hides;
}
