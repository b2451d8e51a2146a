/* The system calls that name a file, and the seccomp filter that sends them here. */
#include "supervisor.h"
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#error "the supervisor runs on x86-64 and arm64 only"
#endif

/* These are newer than some systems' headers, and the same on every architecture. */
enum { IO_URING_SETUP = 425, OPENAT2 = 437, FACCESSAT2 = 439, FCHMODAT2 = 452, FIRST_UNKNOWN_CALL = 463 };
enum { WAIT_KILLABLE_RECV = 1 << 5 };

static const struct call calls[] = {
    {SYS_openat, OPEN, 0, 1, NONE, true},
    {OPENAT2, OPEN_HOW, 0, 1, NONE, true},
    {SYS_newfstatat, STAT, 0, 1, 3, true},
    {SYS_statx, STATX, 0, 1, 2, true},
    {SYS_faccessat, ACCESS, 0, 1, NONE, true},
    {FACCESSAT2, ACCESS, 0, 1, 3, true},
    {SYS_readlinkat, READLINK, 0, 1, NONE, false},
    {SYS_getdents64, LIST, 0, NONE, NONE, true},
    {SYS_lseek, SEEK, 0, NONE, NONE, true},
    {SYS_execve, EXEC, NONE, 0, NONE, true},
    {SYS_execveat, EXEC, 0, 1, 4, true},
    {SYS_chdir, LOOK, NONE, 0, NONE, true},
    {SYS_statfs, LOOK, NONE, 0, NONE, true},
    {SYS_inotify_add_watch, LOOK, NONE, 1, NONE, true},
    {SYS_getxattr, LOOK, NONE, 0, NONE, true},
    {SYS_lgetxattr, LOOK, NONE, 0, NONE, false},
    {SYS_listxattr, LOOK, NONE, 0, NONE, true},
    {SYS_llistxattr, LOOK, NONE, 0, NONE, false},
    {SYS_connect, CONNECT, NONE, 1, NONE, true},
    {SYS_flock, LOCK, 0, NONE, NONE, true},
    {SYS_bind, BIND, NONE, 1, NONE, false},
    {SYS_fchmod, CHMOD, 0, NONE, NONE, true},
    {SYS_fchmodat, CHMOD, 0, 1, NONE, true},
    {FCHMODAT2, CHMOD, 0, 1, 3, true},
    {SYS_fchown, CHOWN, 0, NONE, NONE, true},
    {SYS_fchownat, CHOWN, 0, 1, 4, true},
    {SYS_utimensat, SET_TIMES, 0, 1, 3, true},
    {SYS_truncate, TRUNCATE, NONE, 0, NONE, true},
    {SYS_setxattr, CHANGE, NONE, 0, NONE, true},
    {SYS_lsetxattr, CHANGE, NONE, 0, NONE, false},
    {SYS_fsetxattr, CHANGE, 0, NONE, NONE, true},
    {SYS_removexattr, CHANGE, NONE, 0, NONE, true},
    {SYS_lremovexattr, CHANGE, NONE, 0, NONE, false},
    {SYS_fremovexattr, CHANGE, 0, NONE, NONE, true},
    {SYS_mkdirat, MKDIR, 0, 1, NONE, false},
    {SYS_mknodat, MKNOD, 0, 1, NONE, false},
    {SYS_symlinkat, SYMLINK, 1, 2, NONE, false},
    {SYS_unlinkat, UNLINK, 0, 1, 2, false},
    {SYS_renameat, RENAME, 0, 1, NONE, false},
    {SYS_renameat2, RENAME, 0, 1, NONE, false},
    {SYS_linkat, LINK, 0, 1, 4, false},
#ifdef __x86_64__
    {SYS_open, OPEN, NONE, 0, NONE, true},
    {SYS_creat, CREAT, NONE, 0, NONE, true},
    {SYS_stat, STAT, NONE, 0, NONE, true},
    {SYS_lstat, STAT, NONE, 0, NONE, false},
    {SYS_access, ACCESS, NONE, 0, NONE, true},
    {SYS_readlink, READLINK, NONE, 0, NONE, false},
    {SYS_chmod, CHMOD, NONE, 0, NONE, true},
    {SYS_chown, CHOWN, NONE, 0, NONE, true},
    {SYS_lchown, CHOWN, NONE, 0, NONE, false},
    {SYS_utime, CHANGE, NONE, 0, NONE, true},
    {SYS_utimes, CHANGE, NONE, 0, NONE, true},
    {SYS_futimesat, CHANGE, 0, 1, NONE, true},
    {SYS_mkdir, MKDIR, NONE, 0, NONE, false},
    {SYS_mknod, MKNOD, NONE, 0, NONE, false},
    {SYS_symlink, SYMLINK, NONE, 1, NONE, false},
    {SYS_unlink, UNLINK, NONE, 0, NONE, false},
    {SYS_rmdir, RMDIR, NONE, 0, NONE, false},
    {SYS_rename, RENAME, NONE, 0, NONE, false},
    {SYS_link, LINK, NONE, 0, NONE, false},
#endif
};
enum { CALLS = sizeof calls / sizeof *calls };

const struct call *call_numbered(int number) {
  for (const struct call *call = calls; call < calls + CALLS; call++)
    if (call->number == number) return call;
  return NULL;
}

static struct sock_filter program[8 * CALLS + 16];
static unsigned short length;

static void load(size_t offset) { program[length++] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset); }
static void load_argument(int index, bool is_upper_half) { load(offsetof(struct seccomp_data, args) + 8 * index + 4 * is_upper_half); }
static void give(uint32_t verdict) { program[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, verdict); }

static void give_if(int test, uint32_t value, bool holds, uint32_t verdict) {
  program[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | test | BPF_K, value, !holds, holds);
  give(verdict);
}

/* Calls that are too common to ask about, and need no answer. */
static void allow_some(const struct call *call) {
  if (call->action == STAT || call->action == STATX) {
    if (call->flags == NONE) return;
    /* This is fstat. */
    load_argument(call->flags, false);
    give_if(BPF_JSET, AT_EMPTY_PATH, true, SECCOMP_RET_ALLOW);
  } else if (call->action == SEEK) {
    load_argument(2, false);
    give_if(BPF_JEQ, SEEK_SET, false, SECCOMP_RET_ALLOW);
  } else if (call->at == 0) {
    load_argument(0, true);
    give_if(BPF_JEQ, OWN_CALL_MARK, true, SECCOMP_RET_ALLOW);
  }
}

int install_filter(void) {
  /* What could write unseen is not there. Programs then take the older way, as on an older kernel. */
  uint32_t unseen = settings.is_private ? SECCOMP_RET_ERRNO | ENOSYS : SECCOMP_RET_ALLOW;
  load(offsetof(struct seccomp_data, arch));
  give_if(BPF_JEQ, OWN_ARCHITECTURE, false, unseen);
  load(offsetof(struct seccomp_data, nr));
  give_if(BPF_JGE, FIRST_UNKNOWN_CALL, true, unseen);
  give_if(BPF_JEQ, IO_URING_SETUP, true, unseen);
  for (const struct call *call = calls; call < calls + CALLS; call++) {
    int test = length++;
    allow_some(call);
    give(SECCOMP_RET_USER_NOTIF);
    program[test] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call->number, 0, length - test - 1);
  }
  give(SECCOMP_RET_ALLOW);
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return -errno;
  struct sock_fprog filter = {length, program};
  /* Without SPEC_ALLOW, older kernels slow the whole process down. */
  unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  /* From Linux 5.19, a signal cannot have a call that we are making made twice. */
  long fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | WAIT_KILLABLE_RECV, &filter);
  return fd < 0 && errno == EINVAL ? checked(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter)) : checked(fd);
}
