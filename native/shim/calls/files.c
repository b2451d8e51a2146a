/* The kernel dates a write by the real clock. The server must find it dated by its own. */
#include "../shim.h"
#include <stdarg.h>

#define DEFINE_OPEN(name)                             \
  EXPORT int name(const char *path, int flags, ...) { \
    va_list rest;                                     \
    va_start(rest, flags);                            \
    int fd = open_restamping(path, flags, rest);      \
    va_end(rest);                                     \
    return fd;                                        \
  }

void file_restamp(int fd) {
  struct stat file;
  if (!holds_waits() || fd <= STDERR_FILENO) return;
  int saved = errno;
  /* A write sets both times alike, and setting the first moves the second on. */
  bool is_kernels = fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && from_timespec(&file.st_mtim) == from_timespec(&file.st_ctim);
  if (is_kernels && clock_is_since_start(&file.st_mtim) && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY) {
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, to_timespec(clock_wall())};
    raw_syscall(SYS_utimensat, AS_OWN_CALL(fd), 0, (long)times, 0, 0, 0);
  }
  errno = saved;
}

#define RESTAMPING(fd, call)  \
  ({                          \
    ssize_t result = (call);  \
    file_restamp(fd);         \
    result;                   \
  })

/* With no dlsym, since an allocator may open a file as it starts. */
static int open_restamping(const char *path, int flags, va_list rest) {
  bool has_mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
  int fd = raw_syscall(SYS_openat, AT_FDCWD, (long)path, flags, has_mode ? va_arg(rest, int) : 0, 0, 0);
  if (flags & (O_CREAT | O_TRUNC)) file_restamp(fd);
  randomness_note_open(fd, path);
  return fd;
}

DEFINE_OPEN(open)

EXPORT ssize_t pwrite(int fd, const void *from, size_t size, off_t at) { return RESTAMPING(fd, REAL(pwrite)(fd, from, size, at)); }

#ifdef __GLIBC__
DEFINE_OPEN(open64)

EXPORT ssize_t pwrite64(int fd, const void *from, size_t size, off64_t at) { return pwrite(fd, from, size, at); }
#endif

/* These catch all other ways to write, such as copy_file_range, a mapping and stdio. */
EXPORT int close(int fd) {
  file_restamp(fd);
  return kernel_close(fd);
}

EXPORT int fflush(FILE *file) { return file ? RESTAMPING(fileno(file), REAL(fflush)(file)) : REAL(fflush)(file); }

EXPORT int fclose(FILE *file) {
  int fd = holds_waits() ? fileno(file) : -1;
  bool has_failed = fd > STDERR_FILENO && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY && fflush(file) != 0;
  int saved = errno, result = REAL(fclose)(file);
  return has_failed ? (errno = saved, EOF) : result;
}
