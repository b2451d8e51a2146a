/* Notes the stack of a panic, a fatal signal or a call of exit. Its digest is the last step on which that came. */
#include "probe.h"
#include <signal.h>

static void note_crash(void) {
  struct stack *stack = is_probing ? stack_here(CRASH) : NULL;
  if (stack) stack->digest = larger(sr_tape_step(), 0);
}

EXPORT void exit(int code) {
  note_crash();
  REAL(exit)(code);
  __builtin_unreachable();
}

EXPORT int _Unwind_RaiseException(void *exception) {
  note_crash();
  return REAL(_Unwind_RaiseException)(exception);
}

static void on_fatal_signal(int number) {
  note_crash();
  raise(number);
}

void crash_start(void) {
  static char spare_stack[256 * 1024];
  static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
  if (!(plan.watched >> CRASH & 1)) return;
  sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
  struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK | SA_RESETHAND};
  for (size_t index = 0; index < sizeof fatal / sizeof *fatal; index++) sigaction(fatal[index], &action, NULL);
}
