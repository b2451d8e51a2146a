/* The ways to answer the kernel. */
#include "supervisor.h"
#include <elf.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

/* The kernel's own error for "make the call again", and the bytes below the stack that a function may use. */
enum { ERESTARTNOINTR = 513, RED_ZONE = 128 };
/* From Linux 5.14: the descriptor is the reply. */
enum { ADDFD_AND_SEND = 1 << 1 };

void reply(const struct request *request, long result) {
  struct seccomp_notif_resp response = {.id = request->id};
  if (result == REPLIED) return;
  if (result == PROCEED) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  else if (result < 0) response.error = result;
  else response.val = result;
  ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

long reply_with_descriptor(const struct request *request, int fd, bool closes_on_exec) {
  struct seccomp_notif_addfd given = {request->id, ADDFD_AND_SEND, fd, 0, closes_on_exec ? O_CLOEXEC : 0};
  long result = checked(ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &given));
  close(fd);
  return result < 0 ? result : REPLIED;
}

/* A kernel that knows the flag gets as far as looking for the request. */
bool kernel_can_reply(void) { return reply_with_descriptor(&(struct request){0}, dup(listener), false) == -ENOENT; }

static unsigned long long *argument_register(struct user_regs_struct *registers, int index) {
#ifdef __x86_64__
  return (unsigned long long *)(void *[]){&registers->rdi, &registers->rsi, &registers->rdx}[index];
#else
  return (unsigned long long *)&registers->regs[index];
#endif
}

static uint64_t stack_pointer(const struct user_regs_struct *registers) {
#ifdef __x86_64__
  return registers->rsp;
#else
  return registers->sp;
#endif
}

/* For what only the caller itself can do, such as chdir or execve. It takes ptrace, so it fails under a debugger. */
long repeat_with(const struct request *request, int argument, const void *data, size_t size, bool is_sized) {
  pid_t thread = request->caller->thread;
  struct user_regs_struct registers;
  struct iovec all = {&registers, sizeof registers};
  int status;
  if (ptrace(PTRACE_SEIZE, thread, 0, 0) != 0) return -EPERM;
  ptrace(PTRACE_INTERRUPT, thread, 0, 0);
  reply(request, -ERESTARTNOINTR);
  if (waitpid(thread, &status, __WALL) != thread) return REPLIED;
  if (!WIFSTOPPED(status)) return note_exit(thread, status), REPLIED;
  if (ptrace(PTRACE_GETREGSET, thread, (void *)NT_PRSTATUS, &all) == 0) {
    uint64_t address = (stack_pointer(&registers) - RED_ZONE - size) & ~(uint64_t)15;
    *argument_register(&registers, argument) = address;
    if (is_sized) *argument_register(&registers, argument + 1) = size;
    if (write_memory(thread, address, data, size) == 0) ptrace(PTRACE_SETREGSET, thread, (void *)NT_PRSTATUS, &all);
  }
  /* It may have stopped for a signal first, which it must still get. */
  ptrace(PTRACE_DETACH, thread, 0, (void *)(long)(status >> 16 == 0 ? WSTOPSIG(status) : 0));
  return REPLIED;
}
