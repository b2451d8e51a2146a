/* The server's threads, and what each waits for. */
#include "../shim.h"
#include <sys/mman.h>

enum { THREADS_AT_ONCE = 64 };

struct thread *threads, *turn;
PER_THREAD struct thread *self;
struct wait *waits;
atomic_int thread_count;
atomic_bool takes_turns;

static struct thread *spare;

/* Not from malloc, which may be the server's own, and call us. */
struct thread *thread_add(uint64_t name) {
  if (!spare) {
    struct thread *more = mmap(NULL, THREADS_AT_ONCE * sizeof *more, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (more == MAP_FAILED) abort();
    for (int index = 0; index < THREADS_AT_ONCE; index++) more[index].next = spare, spare = &more[index];
  }
  struct thread *thread = spare, **place = &threads;
  spare = thread->next;
  *thread = (struct thread){.name = name, .core = -1};
  while (*place) place = &(*place)->next;
  thread_count++;
  return *place = thread;
}

void thread_remove(struct thread *thread) {
  struct thread **place = &threads;
  while (*place != thread) place = &(*place)->next;
  *place = thread->next;
  thread->next = spare, spare = thread;
  thread_count--;
}

void threads_keep_only_self(void) {
  waits = NULL;
  threads = self;
  thread_count = self != NULL;
  turn = takes_turns ? self : NULL;
  if (self) self->next = NULL, self->id = kernel_thread_id(), self->state = RUNNING;
}

void thread_rouse(struct thread *thread) {
  thread->rouses++;
  if (thread != self) raw_syscall(SYS_futex, (long)&thread->rouses, FUTEX_WAKE | FUTEX_PRIVATE_FLAG, 1, 0, 0, 0);
}

bool threads_another_runs(void) {
  for (const struct thread *thread = threads; thread; thread = thread->next)
    if (thread != self && thread->state == RUNNING) return true;
  return false;
}

void threads_set_free(void) {
  takes_turns = false;
  turn = NULL;
  for (struct thread *thread = threads; thread; thread = thread->next) {
    if (thread->state == LOOSE) thread->state = RUNNING;
    thread_rouse(thread);
  }
}

bool thread_pause(int64_t timeout, struct wait *polled) {
  unsigned rouses = self->rouses;
  struct timespec length = to_timespec(larger(timeout, 0));
  mutex_unlock(&shim_mutex);
  long result = polled ? raw_syscall(SYS_ppoll, (long)polled->fds, polled->fd_count, (long)&length, (long)polled->mask, 8, 0)
                       : raw_syscall(SYS_futex, (long)&self->rouses, FUTEX_WAIT | FUTEX_PRIVATE_FLAG, rouses, (long)&length, 0, 0);
  bool has_signal = result < 0 && errno == EINTR;
  lock();
  if (has_signal && self->wait) self->wait->had_signal = true;
  return result > 0;
}

void waits_add(struct wait *wait) {
  struct wait **place = &waits;
  while (*place && (*place)->deadline <= wait->deadline) place = &(*place)->next;
  wait->next = *place;
  *place = wait;
}

void waits_take_out(struct wait *wait) {
  struct wait **place = &waits;
  while (*place && *place != wait) place = &(*place)->next;
  if (*place) *place = wait->next;
}
