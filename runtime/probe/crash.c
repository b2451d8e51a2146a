/* Notes the stack of a panic, or of a fatal signal. */
#include "probe.h"
#include <signal.h>

EXPORT int _Unwind_RaiseException(void *exception) {
  if (is_probing) stack_here(CRASH);
  return REAL(_Unwind_RaiseException)(exception);
}

static void on_fatal_signal(int number) {
  stack_here(CRASH);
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
