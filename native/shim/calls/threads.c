/* The calls that start a thread, wait for its end, or give up the core. */
#include "../shim.h"
#include <limits.h>
#include <sched.h>

static pthread_key_t last_words;

/* libc calls it again for as long as it sets its key, so the last call comes after every destructor of the server's. */
static void end_thread(void *round) {
  if ((intptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS) return (void)pthread_setspecific(last_words, (char *)round + 1);
  void *signal_stack = self ? self->signal_stack : NULL;
  if (holds_waits()) lock(), scheduler_end_thread(), unlock();
  /* From here on its calls are libc's own. */
  is_in_shim = true;
  crashes_remove_signal_stack(signal_stack);
}

static void make_key(void) { pthread_key_create(&last_words, end_thread); }

static void *run_thread(void *given) {
  struct thread *thread = given;
  lock();
  thread->id = kernel_thread_id();
  thread_name = thread->name;
  self = thread;
  scheduler_start_thread();
  void *(*function)(void *) = thread->function, *argument = thread->argument;
  thread->signal_stack = crashes_add_signal_stack();
  pthread_setspecific(last_words, (void *)1);
  unlock();
  return function(argument);
}

EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static PER_THREAD uint64_t threads_made;
  if (!holds_waits()) return REAL(pthread_create)(handle, attributes, function, argument);
  pthread_once(&once, make_key);
  lock();
  scheduler_enter();
  preemption_start();
  struct thread *thread = thread_add(mix(thread_name ^ mix(++threads_made)));
  /* It inherits the one core that this thread may be kept on. */
  thread->function = function, thread->argument = argument, thread->core = self->core, thread->ahead = self->ahead;
  int error = REAL(pthread_create)(handle, attributes, run_thread, thread);
  if (error) thread_remove(thread);
  else thread->handle = *handle, has_new_thread = true, loop_note_handing_out(), turns_note_ready(thread), scheduler_offer_turn(AT_WAKE);
  unlock();
  return error;
}

static struct thread *thread_with(pthread_t handle) {
  struct thread *thread = threads;
  while (thread && (thread == self || !pthread_equal(thread->handle, handle))) thread = thread->next;
  return thread;
}

EXPORT int pthread_join(pthread_t handle, void **result) {
  if (holds_waits()) {
    lock();
    scheduler_enter();
    for (struct thread *thread; mode != OFF && (thread = thread_with(handle));) scheduler_wait(&(struct wait){.deadline = NEVER, .object = thread});
    unlock();
  }
  return REAL(pthread_join)(handle, result);
}

/* A thread that waits in the shim is in none of libc's calls that can be cancelled. */
EXPORT int pthread_cancel(pthread_t handle) {
  int error = REAL(pthread_cancel)(handle);
  if (error || !holds_waits()) return error;
  lock();
  struct thread *thread = thread_with(handle);
  if (thread && thread->wait && !thread->wait->is_passive) thread->wait->had_signal = true, turns_end_wait(thread->wait, false);
  else if (thread) thread->is_cancelled = true;
  unlock();
  return 0;
}

EXPORT int sched_yield(void) {
  if (holds_waits() && takes_turns) return lock(), scheduler_yield(), unlock(), 0;
  if (self && mode == STEPPING) self->yields++;
  return raw_syscall(SYS_sched_yield, 0, 0, 0, 0, 0, 0);
}

/* A pool counts its cores by this. */
EXPORT int sched_getaffinity(pid_t thread, size_t size, cpu_set_t *cores) {
  if (holds_waits() && self) lock(), cores_release(self), unlock();
  return REAL(sched_getaffinity)(thread, size, cores);
}
