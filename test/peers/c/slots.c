/*
 * A server in C that reads one frame in each update, and leaves the rest in its socket. A frame's last byte is an order:
 * an upper-case letter saves to that slot, a lower-case one loads it, '!' starts a helper, '/' starts a new folder of slots,
 * '?' looks at that folder's time and '@' at slot a's, '=' lists it, '>' renames a folder in it, and any other is only counted.
 */
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ABSENT = 1, PATH_BYTES = 256 };

/* A snapshot's `state`: the frames read, the last slot's first byte, the tick of the helper's end, and the entries listed. */
static uint8_t frames, loaded, helper_ended_on, entries;
static pid_t helper;

static const char *folder(void) {
  const char *given = getenv("SLOTS");
  return given ? given : "saves";
}

/* The old folder is moved away, and removed if it has only slot a. */
static void start_anew(void) {
  if (rename(folder(), "old") != 0 || mkdir(folder(), 0700) != 0) _exit(2);
  unlink("old/a");
  loaded = rmdir("old") == 0;
}

static const char *in_folder(const char *name, char path[static PATH_BYTES]) {
  snprintf(path, PATH_BYTES, "%s/%s", folder(), name);
  return path;
}

/* With "." and "..". */
static uint8_t count_entries(const char *path) {
  uint8_t count = 0;
  DIR *listing = opendir(path);
  while (listing && readdir(listing)) count++;
  if (listing) closedir(listing);
  return count;
}

static char look_at_time(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && status.st_mtim.tv_sec == 1000 && status.st_mtim.tv_nsec == 123 ? 'T' : 'F';
}

static void obey(char order) {
  char path[PATH_BYTES], other[PATH_BYTES];
  if (order == '/') start_anew();
  if (order == '?') loaded = look_at_time(folder());
  if (order == '@') loaded = look_at_time(in_folder("a", path));
  if (order == '=') loaded = '0' + count_entries(folder());
  if (order == '>' && rename(in_folder("w", path), in_folder("v", other)) == 0)
    loaded = '0' + count_entries(other) + count_entries(in_folder("v/inner", path));
  snprintf(path, sizeof path, "%s/%s%c", folder(), getenv("DOTFILES") ? "." : "", order | ('a' - 'A'));
  if (order == '!' && (helper = fork()) == 0) usleep(600 * 1000), _exit(0);
  if (order >= 'A' && order <= 'Z') {
    int fd = creat(path, 0600);
    if (write(fd, "+", 1) != 1) _exit(2);
    close(fd);
  } else if (order >= 'a' && order <= 'z') {
    int fd = open(path, O_RDONLY);
    if (read(fd, &loaded, 1) != 1) loaded = ABSENT;
    close(fd);
  }
}

int main(int count, char **arguments) {
  if (count > 1 && arguments[1][0] == 'l') entries = count_entries(folder());
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t size = sizeof address;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (void *)&address, size) || listen(listener, 1) || getsockname(listener, (void *)&address, &size)) return 2;
  printf("LISTENING:%d\n", ntohs(address.sin_port));
  fflush(stdout);
  int client = accept(listener, NULL, NULL);
  for (int tick = 0;; tick++, usleep(20 * 1000)) {
    char input[6];
    ssize_t got = recv(client, input, sizeof input, MSG_DONTWAIT);
    if (got == 0) return obey(getenv("SAVES_ON_EXIT") ? 'C' : '.'), 0;
    if (got > 0) frames++, obey(input[sizeof input - 1]);
    if (helper > 0 && waitpid(helper, NULL, WNOHANG) == helper) helper = 0, helper_ended_on = tick;
    uint8_t snapshot[] = {0, 0, 0, 23, 0x82, 0xa4, 't', 'i', 'c', 'k', 0xcd, tick >> 8, tick, 0xa5, 's', 't', 'a', 't', 'e',
                          0x94, 0xcc, frames, 0xcc, loaded, 0xcc, helper_ended_on, entries};
    if (send(client, snapshot, sizeof snapshot, MSG_NOSIGNAL) < 0) return 0;
  }
}
