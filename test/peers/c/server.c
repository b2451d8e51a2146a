/*
 * A server in C, for the ways of waiting that the Bevy peer lacks. Its first argument names one. A reader thread takes
 * the input, and a second thread wakes now and then. Each snapshot has the bytes read, the clock and some randomness.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

static const char *way;
static int client;
static atomic_uint bytes_read, chores;
static sem_t ticks;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, updating = PTHREAD_MUTEX_INITIALIZER;

static int is(const char *name) { return strcmp(way, name) == 0; }

static int64_t microseconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static struct timespec after(clockid_t clock, int64_t length) {
  int64_t time = microseconds(clock) + length;
  return (struct timespec){time / 1000000, time % 1000000 * 1000};
}

static int read_frame(void) {
  static char body[1 << 20];
  uint32_t size;
  if (is("raw-read")) return size = syscall(SYS_read, client, body, sizeof body), bytes_read += size, (int)size > 0;
  if (recv(client, &size, 4, MSG_WAITALL) != 4 || recv(client, body, ntohl(size), MSG_WAITALL) <= 0) return 0;
  bytes_read += ntohl(size);
  return 1;
}

/* None of these waits may end early. */
static void wind_down(void) {
  for (int call = 0; call < 3; call++) {
    int64_t start = microseconds(CLOCK_REALTIME);
    struct timespec end = after(CLOCK_REALTIME, 10000);
    if (call == 0) clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &end, NULL);
    if (call == 1) sem_timedwait(&ticks, &end);
    if (call == 2) syscall(SYS_futex, &(int){0}, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, &end, NULL, FUTEX_BITSET_MATCH_ANY);
    if (microseconds(CLOCK_REALTIME) - start < 10000) exit(1);
  }
}

/* The entry after a seek must be the one that was there before. */
static void list_twice(void) {
  DIR *folder = opendir(".");
  if (!folder || !readdir(folder)) exit(1);
  long place = telldir(folder);
  for (ino_t first = 0, reads = 0; reads < 3; reads++, seekdir(folder, place)) {
    struct dirent *entry = readdir(folder);
    if (!entry || (first && entry->d_ino != first)) exit(1);
    first = entry->d_ino;
  }
  closedir(folder);
}

static void *read_inputs(void *unused) {
  /* On one core, the busy thread then keeps this one waiting for its turn. */
  if (is("busy-thread") && nice(10) < 0) exit(1);
  while (read_frame()) continue;
  if (is("winds-down")) wind_down();
  exit(0);
  return unused;
}

static void poll_input(void) {
  char bytes[4096];
  ssize_t count = recv(client, bytes, sizeof bytes, MSG_DONTWAIT);
  if (count == 0) exit(0);
  if (count > 0) bytes_read += count;
}

static void *tick(void *unused) {
  for (;; sem_post(&ticks)) usleep(50000);
  return unused;
}

/* Work that takes this long, and reads no clock that is held. */
static void work(int64_t length) {
  for (int64_t end = microseconds(CLOCK_THREAD_CPUTIME_ID) + length; microseconds(CLOCK_THREAD_CPUTIME_ID) < end;) continue;
}

/* The first wait is long, as for a player who has not yet pressed a key. */
static void spin_on_socket(void) {
  static int waits;
  int64_t end = microseconds(CLOCK_THREAD_CPUTIME_ID) + (waits++ == 0 ? 2000000 : 5000);
  while (microseconds(CLOCK_THREAD_CPUTIME_ID) < end) poll_input();
}

/* As tokio does: once the client has hung up, it reads without a pause until the stream ends. */
static void drain_after_hang_up(void) {
  struct pollfd hang_up = {client, POLLRDHUP, 0};
  signal(SIGTERM, SIG_IGN);
  work(20000);
  poll(&hang_up, 1, 50);
  do poll_input();
  while (hang_up.revents);
}

/* In the middle of an update it would race with the snapshot. */
static void do_chore(void) {
  usleep(17000);
  pthread_mutex_lock(&updating);
  chores++;
  pthread_mutex_unlock(&updating);
}

static void *load_then_do_chores(void *unused) {
  work(30000);
  for (close(creat("loaded", 0600));;) do_chore();
  return unused;
}

static void *do_chores(void *unused) {
  for (;;) is("busy-thread") ? (void)chores++ : do_chore();
  return unused;
}

static void *signal_chores(void *unused) {
  for (;; pthread_mutex_unlock(&mutex)) {
    /* A signal at the very end of a period would race with the timeout. */
    nanosleep(&(struct timespec){0, 17000003}, NULL);
    pthread_mutex_lock(&mutex);
    chores++;
    pthread_cond_signal(&condition);
  }
  return unused;
}

static void *wait_for_ever(void *way_number) {
  sem_t never;
  sem_init(&never, 0, 0);
  for (;;) (intptr_t)way_number % 2 == 0 ? (int)sleep(1000) : sem_wait(&never);
  return NULL;
}

static void cancel_a_thread(intptr_t way_number) {
  pthread_t thread;
  pthread_create(&thread, NULL, wait_for_ever, (void *)way_number);
  usleep(1000);
  pthread_cancel(thread);
  pthread_join(thread, NULL);
}

static void ignore(int number) { (void)number; }

/* Only a signal ends this sleep. */
static void sleep_until_alarm(void) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
  ualarm(50000, 50000);
  if (sleep(1000) == 0) exit(1);
}

static void wait_a_period(void) {
  static int timer;
  struct timespec wall = after(CLOCK_REALTIME, 50000), steady = after(CLOCK_MONOTONIC, 50000);
  uint64_t expiries;
  sem_t semaphore;
  if (is("condvar")) {
    pthread_mutex_lock(&mutex);
    int wakes = 0;
    while (pthread_cond_timedwait(&condition, &mutex, &wall) == 0) wakes++;
    /* A period is longer than a chore, so without a wake-up one was lost. */
    if (wakes == 0) exit(1);
    pthread_mutex_unlock(&mutex);
  } else if (is("semaphore")) {
    sem_init(&semaphore, 0, 0);
    sem_timedwait(&semaphore, &wall);
  } else if (is("timerfd")) {
    if (!timer) timerfd_settime(timer = timerfd_create(CLOCK_MONOTONIC, 0), 0, &(struct itimerspec){{0, 50000000}, {0, 50000000}}, NULL);
    if (read(timer, &expiries, sizeof expiries) < 0) exit(1);
  } else if (is("raw-sleep")) {
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){0, 50000000}, NULL);
  } else if (is("spin")) {
    for (int64_t end = microseconds(CLOCK_MONOTONIC) + 50000; microseconds(CLOCK_MONOTONIC) < end;) continue;
  } else if (is("sleep-then-spin")) {
    int64_t end = microseconds(CLOCK_MONOTONIC) + 50000;
    for (usleep(49000); microseconds(CLOCK_MONOTONIC) < end;) continue;
  } else if (is("wall-spin")) {
    int64_t end = microseconds(CLOCK_REALTIME) + 50000;
    for (usleep(48000); microseconds(CLOCK_REALTIME) < end;) continue;
  } else if (is("ticker")) sem_wait(&ticks);
  else if (is("alarm")) poll_input(), sleep_until_alarm();
  else if (is("socket-spin")) spin_on_socket();
  else if (is("drains")) drain_after_hang_up();
  else if (is("sends-first")) poll_input(), usleep(50000);
  else if (is("poll")) poll(NULL, 0, 50);
  else if (is("select"))
    for (struct timeval left = {0, 50000}; left.tv_usec > 0;) select(0, NULL, NULL, NULL, &left);
  else if (is("lockstep")) read_frame() || (exit(0), 0);
  else clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &steady, NULL);
}

static void send_snapshot(const uint32_t *numbers, int count) {
  static unsigned char frame[8 << 20];
  /* Bytes after the value count for nothing. */
  size_t size = is("large") ? sizeof frame : 5 + 5 * (size_t)count;
  memcpy(frame, &(uint32_t){htonl(size - 4)}, 4);
  frame[4] = 0x90 | count;
  for (int index = 0; index < count; index++) {
    frame[5 + 5 * index] = 0xce;
    memcpy(frame + 6 + 5 * index, &(uint32_t){htonl(numbers[index])}, 4);
  }
  for (ssize_t sent = 0, more; (size_t)sent < size; more > 0 ? sent += more : usleep(1000))
    if ((more = write(client, frame + sent, size - sent)) < 0 && errno != EAGAIN) exit(0);
}

/* The snapshot stays in the server's buffer, and the reset takes it along. */
static void crash_with_reset(void) {
  setsockopt(client, IPPROTO_TCP, TCP_CORK, &(int){1}, sizeof(int));
  setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
  send_snapshot((uint32_t[]){0}, 1);
  _exit(3);
}

int main(int count, char **arguments) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  int64_t started = microseconds(CLOCK_MONOTONIC);
  uint32_t dice = 0;
  pthread_t thread;
  way = count > 1 ? arguments[1] : "";
  if (is("dice") && getrandom(&dice, sizeof dice, 0) < 0) return 1;
  if (bind(listener, (void *)&address, sizeof address) || listen(listener, 1)) return 1;
  getsockname(listener, (void *)&address, &(socklen_t){sizeof address});
  printf("LISTENING:%d\n", ntohs(address.sin_port));
  fflush(stdout);
  if (is("early-thread")) pthread_create(&thread, NULL, load_then_do_chores, NULL);
  client = accept(listener, NULL, NULL);
  pthread_mutex_lock(&updating);
  sem_init(&ticks, 0, 0);
  if (is("ticker")) pthread_create(&thread, NULL, tick, NULL);
  if (is("large")) fcntl(client, F_SETFL, O_NONBLOCK);
  if (is("seeks")) list_twice();
  if (is("child") && system("date +%s >&2") != 0) return 1;
  int reads_in_loop = is("lockstep") || is("socket-spin") || is("sends-first") || is("large") || is("drains") || is("alarm");
  if (!reads_in_loop) pthread_create(&thread, NULL, read_inputs, NULL);
  if (!is("raw-sleep") && !is("spin") && !reads_in_loop && !is("early-thread")) pthread_create(&thread, NULL, is("condvar") ? signal_chores : do_chores, NULL);
  for (uint32_t step = 0;; step++) {
    int is_timed = !is("timerfd") && !is("raw-sleep") && !is("raw-read") && !is("busy-thread") && !is("socket-spin") && !is("sends-first");
    if (is("large")) poll_input();
    if (is("cancels")) cancel_a_thread(step);
    /* As a profiler would. */
    const char *extra_reads = getenv("READS");
    for (int reads = extra_reads ? atoi(extra_reads) : 0; reads > 0; reads--) microseconds(CLOCK_MONOTONIC);
    if (step == 3 && count > 2 && strcmp(arguments[2], "jumps") == 0) dice++;
    if (step == 5 && (is("resets") || (is("resets-once") && open("starts", O_CREAT | O_EXCL, 0600) >= 0))) crash_with_reset();
    int jobs = 0;
    for (int64_t end = microseconds(CLOCK_MONOTONIC) + 5000; is("budget") && microseconds(CLOCK_MONOTONIC) < end; jobs++) work(200);
    if (is("budget")) fprintf(stderr, "jobs %d\n", jobs);
    /* After that much work, the number of chores would be a race. */
    uint32_t clocks[] = {microseconds(CLOCK_MONOTONIC) - started, microseconds(CLOCK_REALTIME), is("budget") || is("cancels") ? 0 : chores};
    fprintf(stderr, "step %u\n", step);
    /* This closes the shim's channel, and every other descriptor of its own. */
    for (int fd = listener + 1; is("closes-all") && step == 10 && fd < 64; fd++) fd == client || close(fd);
    is_timed &= !is("closes-all");
    send_snapshot((uint32_t[]){step, bytes_read, dice, clocks[0], clocks[1], clocks[2]}, is_timed ? 6 : 3);
    pthread_mutex_unlock(&updating);
    wait_a_period();
    pthread_mutex_lock(&updating);
  }
}
