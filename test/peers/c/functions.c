/*
 * A server for x86-64 that the shim checks for a spin just as it runs into one breakpoint after another. On some steps it
 * calls thousands of new functions, at the end of a long turn. On the steps after those it really spins.
 */
#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* Few steps after the first 16 are stirred. In the others, a turn is checked once it has taken this long. */
enum { FIRST_STEP = 16, STEPS = 12, TURN_MS = 100, FUNCTIONS_PER_STEP = 5000, FUNCTION_BYTES = 3 };

/* With its first byte passed over, each would return to nowhere. */
__asm__(".text\nfunctions:\n.rept 60000\n.cfi_startproc\npush %rbx\npop %rbx\nret\n.cfi_endproc\n.endr\n");
extern const char functions[];

static atomic_int threads_run;

static long cpu_milliseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static void *count_run(void *unused) { return threads_run++, unused; }

static void call_functions(long first) {
  for (long end = cpu_milliseconds() + TURN_MS; cpu_milliseconds() < end;) continue;
  for (long index = first; index < first + FUNCTIONS_PER_STEP; index++) ((void (*)(void))(functions + index * FUNCTION_BYTES))();
}

int main(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (void *)&address, sizeof address) || listen(listener, 1)) return 1;
  getsockname(listener, (void *)&address, &(socklen_t){sizeof address});
  printf("LISTENING:%d\n", ntohs(address.sin_port));
  fflush(stdout);
  int client = accept(listener, NULL, NULL);
  for (long step = 0;; step++, usleep(50000)) {
    char inputs[4096];
    pthread_t thread;
    if (recv(client, inputs, sizeof inputs, MSG_DONTWAIT) == 0) return 0;
    pthread_create(&thread, NULL, count_run, NULL);
    if (step >= FIRST_STEP && step < FIRST_STEP + STEPS) call_functions((step - FIRST_STEP) * FUNCTIONS_PER_STEP);
    while (step >= FIRST_STEP + STEPS && threads_run <= step) continue;
    pthread_join(thread, NULL);
    if (write(client, "\0\0\0\1\x90", 5) < 0) return 0;
  }
}
