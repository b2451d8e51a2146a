/* The thread that makes a call: its program, its memory and its descriptors. */
#include "supervisor.h"

enum { CALLERS_KEPT = 64 };

static struct caller callers[CALLERS_KEPT];

static int open_in_proc(pid_t thread, const char *name, int flags) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", thread, name);
  return open(path, flags | O_CLOEXEC);
}

static long status_number(pid_t thread, const char *label, int base) {
  char status[1024] = "";
  int fd = open_in_proc(thread, "status", O_RDONLY);
  const char *line = read(fd, status, sizeof status - 1) > 0 ? strstr(status, label) : NULL;
  close(fd);
  return line ? strtol(line + strlen(label), NULL, base) : 0;
}

static long read_link(const char *link, char *target, size_t size) {
  long length = checked(readlink(link, target, size - 1));
  target[length < 0 ? 0 : length] = 0;
  return length;
}

static void read_program(pid_t thread, char program[PATH_MAX]) {
  char link[64];
  snprintf(link, sizeof link, "/proc/%d/exe", thread);
  read_link(link, program, PATH_MAX);
}

/* `cargo run` becomes the server, and is not its parent. */
static bool is_builder(pid_t thread) {
  static const char *const builders[] = {"/cargo", "/rustc", "/rustup", "/sccache"};
  for (char program[PATH_MAX]; thread > 1 && thread != getpid(); thread = status_number(thread, "\nPPid:", 10)) {
    read_program(thread, program);
    const char *name = strrchr(program, '/');
    for (size_t index = 0; name && index < sizeof builders / sizeof *builders; index++)
      if (strcmp(name, builders[index]) == 0) return true;
  }
  return false;
}

const struct caller *caller_of(pid_t thread) {
  struct caller *caller = &callers[thread % CALLERS_KEPT];
  if (caller->thread == thread) return caller;
  caller->thread = thread;
  caller->process = status_number(thread, "\nTgid:", 10);
  caller->is_builder = is_builder(thread);
  read_program(thread, caller->program);
  return caller;
}

void forget_callers(void) {
  for (int index = 0; index < CALLERS_KEPT; index++) callers[index].thread = 0;
}

mode_t umask_of(pid_t thread) { return status_number(thread, "\nUmask:", 8); }

/* Containers forbid process_vm_readv more often than this file. */
long read_memory(pid_t thread, uint64_t address, void *to, size_t size) {
  int fd = open_in_proc(thread, "mem", O_RDONLY);
  if (fd < 0) return -EPERM;
  long count = pread(fd, to, size, address);
  close(fd);
  return count < 0 ? -EFAULT : count;
}

long write_memory(pid_t thread, uint64_t address, const void *from, size_t size) {
  int fd = open_in_proc(thread, "mem", O_WRONLY);
  bool is_whole = pwrite(fd, from, size, address) == (ssize_t)size;
  close(fd);
  return is_whole ? 0 : -EFAULT;
}

long read_path(pid_t thread, uint64_t address, char path[PATH_MAX]) {
  long count = read_memory(thread, address, path, PATH_MAX);
  if (count < 0) return count;
  return memchr(path, 0, count) ? 0 : count == PATH_MAX ? -ENAMETOOLONG : -EFAULT;
}

long path_of_descriptor(pid_t thread, int fd, char path[LONG_PATH]) {
  char link[64];
  if (fd == AT_FDCWD) snprintf(link, sizeof link, "/proc/%d/cwd", thread);
  else snprintf(link, sizeof link, "/proc/%d/fd/%d", thread, fd);
  return read_link(link, path, LONG_PATH) < 0 ? -EBADF : 0;
}
