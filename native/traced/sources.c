/*
 * Loaded into rustc, so that it reads our copy of a source file under the user's own path. Paths in panics, in DWARF and
 * in include_str! then stay as they are. Each copy that is read leaves an empty file beside it, ending in .read.
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_plainly(const char *path, int flags, int mode) { return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode); }

__attribute__((visibility("default"))) int open64(const char *path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  int mode = va_arg(arguments, int);
  va_end(arguments);
  char real[PATH_MAX], copy[2 * PATH_MAX];
  const char *copies = getenv("SR_TAPE_SOURCES");
  if (!copies || (flags & O_ACCMODE) != O_RDONLY || !realpath(path, real)) return open_plainly(path, flags, mode);
  snprintf(copy, sizeof copy, "%s%s.copy", copies, real);
  int fd = open_plainly(copy, flags, mode);
  if (fd < 0) return open_plainly(path, flags, mode);
  snprintf(copy, sizeof copy, "%s%s.read", copies, real);
  close(open_plainly(copy, O_WRONLY | O_CREAT, 0644));
  return fd;
}
