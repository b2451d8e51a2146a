/*
 * A server that starts in a moment, and has faults in some of its runs. Each argument KIND:STEP:N gives it one, from that
 * step on, in one run of N. The kinds are `x` and `y` (that field is wrong), `panic`, `hang` and `exit` (code 4
 * once the client has gone).
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

int main(int count, char **arguments) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  int listener = socket(AF_INET, SOCK_STREAM, 0), from[256] = {0};
  for (int index = 1; index < count; index++) {
    char kind[16];
    unsigned step, odds, dice;
    if (sscanf(arguments[index], "%15[a-z]:%u:%u", kind, &step, &odds) != 3) continue;
    if (getrandom(&dice, sizeof dice, 0) > 0 && dice % odds == 0) from[(int)kind[0]] = step;
  }
  if (bind(listener, (void *)&address, sizeof address) || listen(listener, 1)) return 1;
  getsockname(listener, (void *)&address, &(socklen_t){sizeof address});
  printf("LISTENING:%d\n", ntohs(address.sin_port));
  fflush(stdout);
  int client = accept(listener, NULL, NULL);
  for (int step = 0;; step++, usleep(50000)) {
#define HAS(kind) (from[kind] > 0 && step >= from[kind])
    char inputs[4096], frame[] = {0, 0, 0, 13, 0x83, 0xa4, 't', 'i', 'c', 'k', step % 128, 0xa1, 'x', HAS('x'), 0xa1, 'y', HAS('y')};
    if (recv(client, inputs, sizeof inputs, MSG_DONTWAIT) == 0) return 4 * HAS('e');
    if (HAS('p')) return fputs("thread 'main' panicked at src/world.rs:12:5:\nno such door\n", stderr), 101;
    if (!HAS('h') && write(client, frame, sizeof frame) < 0) return 4 * HAS('e');
  }
}
