/* In a replay, notes the stack of each panic, fatal signal and call of exit. builds/shim/crashes.ts reads them. */
#include "../shim.h"
#include <sys/mman.h>

/* The file keeps the first and the last of them, this many of each. */
enum { NOTES_KEPT = 32, CRASH_FRAMES_MAX = 253, SIGNAL_STACK_BYTES = 128 * 1024 };

static atomic_int server_pid;
static struct sigaction servers_actions[NSIG];

void crashes_note(void) {
  static atomic_uint count;
  if (mode == RECORDING || server_pid == 0 || server_pid != getpid()) return;
  struct {
    uint32_t number, step, depth, frames[CRASH_FRAMES_MAX];
  } note = {.number = count++, .step = steps};
  note.depth = stack_walk(note.frames, CRASH_FRAMES_MAX);
  long place = note.number < NOTES_KEPT ? note.number : NOTES_KEPT + note.number % NOTES_KEPT;
  int saved = errno, fd = kernel_open(AT_FDCWD, settings.crashes_path, O_WRONLY | O_CREAT);
  raw_syscall(SYS_pwrite64, fd, (long)&note, sizeof note, place * sizeof note, 0, 0);
  kernel_close(fd);
  errno = saved;
}

/* The signal then comes again, to the server's own handler: a fault by itself, and one that was sent by our sending it. */
static void on_fatal_signal(int number, siginfo_t *cause, void *context) {
  (void)context;
  if (on_fault) on_fault(number);
  REAL(sigaction)(number, &servers_actions[number], NULL);
  crashes_note();
  if (cause->si_code <= 0) raise(number);
}

void crashes_start(void) {
  static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
  if (!settings.crashes_path[0]) return;
  stack_start();
  server_pid = getpid();
  struct sigaction ours = {.sa_sigaction = on_fatal_signal, .sa_flags = SA_ONSTACK | SA_SIGINFO};
  for (size_t index = 0; index < sizeof fatal / sizeof *fatal; index++) REAL(sigaction)(fatal[index], &ours, &servers_actions[fatal[index]]);
}

/* Rust's own is too small to walk a stack on, and Rust makes none for a thread that has one. */
void *crashes_add_signal_stack(void) {
  if (!settings.crashes_path[0]) return NULL;
  void *memory = mmap(NULL, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return NULL;
  sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = SIGNAL_STACK_BYTES}, NULL);
  return memory;
}

void crashes_remove_signal_stack(void *memory) {
  if (memory && sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0) munmap(memory, SIGNAL_STACK_BYTES);
}
