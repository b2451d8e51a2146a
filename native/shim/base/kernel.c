/* Calls that reach the kernel with no dlsym, which can allocate, while an allocator can read the clock. */
#include "../shim.h"

long raw_syscall(long number, long a, long b, long c, long d, long e, long f) {
#if defined(__x86_64__)
  long result;
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "=a"(result)
                   : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
#elif defined(__aarch64__)
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  long result = x0;
#else
#error "the shim runs on x86-64 and arm64 only"
#endif
  if (result >= 0 || result < -4095) return result;
  errno = -result;
  return -1;
}

int64_t kernel_clock(clockid_t clock) {
  struct timespec time = {0, 0};
  return raw_syscall(SYS_clock_gettime, clock, (long)&time, 0, 0, 0, 0) == 0 ? from_timespec(&time) : -1;
}

void kernel_pause(int64_t length) { kernel_poll(-1, 0, length); }

/* Gives the events that came. */
int kernel_poll(int fd, short events, int64_t timeout) {
  struct pollfd entry = {fd, events, 0};
  struct timespec length = to_timespec(larger(timeout, 0));
  return raw_syscall(SYS_ppoll, (long)&entry, 1, (long)&length, 0, 0, 0) > 0 ? entry.revents : 0;
}

int kernel_open(int folder, const char *path, int flags) {
  return raw_syscall(SYS_openat, AS_OWN_CALL(folder), (long)path, flags | O_CLOEXEC, 0600, 0, 0);
}

int kernel_close(int fd) { return raw_syscall(SYS_close, fd, 0, 0, 0, 0, 0); }

int kernel_thread_id(void) { return raw_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0); }

void kernel_set_option(int fd, int level, int name, int value) {
  raw_syscall(SYS_setsockopt, fd, level, name, (long)&value, sizeof value, 0);
}

/* 1 is taken, and 2 is taken with waiters. */
void mutex_lock(atomic_int *mutex) {
  int free = 0, saved = errno;
  if (atomic_compare_exchange_strong(mutex, &free, 1)) return;
  while (atomic_exchange(mutex, 2) != 0) raw_syscall(SYS_futex, (long)mutex, FUTEX_WAIT | FUTEX_PRIVATE_FLAG, 2, 0, 0, 0);
  errno = saved;
}

void mutex_unlock(atomic_int *mutex) {
  if (atomic_exchange(mutex, 0) == 2) raw_syscall(SYS_futex, (long)mutex, FUTEX_WAKE | FUTEX_PRIVATE_FLAG, 1, 0, 0, 0);
}

bool kernel_blocks(int fd, int flags) { return !(flags & MSG_DONTWAIT) && !(fcntl(fd, F_GETFL) & O_NONBLOCK); }

bool kernel_has_timeout(int fd, int option) {
  struct timeval limit = {0, 0};
  getsockopt(fd, SOL_SOCKET, option, &limit, &(socklen_t){sizeof limit});
  return limit.tv_sec != 0 || limit.tv_usec != 0;
}
