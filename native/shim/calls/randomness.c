/* Serves the system's randomness from the run's entropy. Each thread has its own stream, so their order does not matter. */
#include "../shim.h"

/* From the thread's place in the tree of threads that made it. The main thread has 0. */
static PER_THREAD uint64_t stream;
static PER_THREAD uint64_t words_drawn, threads_made;

EXPORT ssize_t getrandom(void *to, size_t size, unsigned flags) {
  if (PROBED(probe_getrandom(to, size, flags))) return size;
  if (mode == OFF) return raw_syscall(SYS_getrandom, (long)to, size, flags, 0, 0, 0);
  uint64_t seed = mix(mix(strtoull(settings.entropy, NULL, 16)) ^ stream);
  words_drawn = fill_from_seed(to, size, seed, words_drawn);
  return size;
}

EXPORT int getentropy(void *to, size_t size) { return getrandom(to, size, 0) < 0 ? -1 : 0; }

struct thread_start {
  void *(*function)(void *);
  void *argument;
  uint64_t stream;
};

static void *run_thread(void *given) {
  struct thread_start start = *(struct thread_start *)given;
  free(given);
  stream = start.stream;
  void *signal_stack = crashes_add_signal_stack(), *result = start.function(start.argument);
  crashes_remove_signal_stack(signal_stack);
  return result;
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
  struct thread_start *start = settings.channel_port == 0 ? NULL : malloc(sizeof *start);
  if (!start) return REAL(pthread_create)(thread, attributes, function, argument);
  *start = (struct thread_start){function, argument, mix(stream ^ mix(++threads_made))};
  int error = REAL(pthread_create)(thread, attributes, run_thread, start);
  if (error) free(start);
  else threads_note_new(), (void)PROBED(probe_note_thread());
  return error;
}
