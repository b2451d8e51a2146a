/* The kernel ends a process that reaches a breakpoint with SIGTRAP blocked. So while there are any, neither of our signals can be. */
#include "../shim.h"

static const sigset_t *without_ours(int how, const sigset_t *given, sigset_t *room) {
  if (!given || how == SIG_UNBLOCK || !(takes_turns || is_preempting)) return given;
  *room = *given;
  sigdelset(room, SIGTRAP), sigdelset(room, SPIN_SIGNAL);
  return room;
}

EXPORT int pthread_sigmask(int how, const sigset_t *restrict mask, sigset_t *restrict before) {
  sigset_t room;
  return REAL(pthread_sigmask)(how, without_ours(how, mask, &room), before);
}

EXPORT int sigprocmask(int how, const sigset_t *restrict mask, sigset_t *restrict before) {
  sigset_t room;
  return REAL(sigprocmask)(how, without_ours(how, mask, &room), before);
}

static void give_up(int number) {
  if ((number == SIGTRAP || number == SPIN_SIGNAL) && is_preempting && !is_in_shim) lock(), preemption_stop(), unlock();
}

EXPORT int sigaction(int number, const struct sigaction *restrict action, struct sigaction *restrict before) {
  if (!action) return REAL(sigaction)(number, action, before);
  struct sigaction changed = *action;
  without_ours(SIG_BLOCK, &action->sa_mask, &changed.sa_mask);
  give_up(number);
  return REAL(sigaction)(number, &changed, before);
}

EXPORT void (*signal(int number, void (*handler)(int)))(int) { return give_up(number), REAL(signal)(number, handler); }
