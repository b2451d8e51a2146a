/*
 * The shim is loaded with LD_PRELOAD into an unchanged server. It holds the server's clock, serves its entropy and
 * decides when the client's bytes become readable. docs/runtime.md describes the whole.
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "common.h"

#define EXPORT __attribute__((visibility("default")))
/* Other models allocate on first use, and an allocator may call us. */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

/* The function that we stand in front of. */
#define REAL(name)                                   \
  ({                                                 \
    static void *_Atomic next;                       \
    if (!next) next = dlsym(RTLD_NEXT, #name);       \
    (__typeof__(&name))(void *)next;                 \
  })

#define DEFINE_OPEN(name, opener)                     \
  EXPORT int name(const char *path, int flags, ...) { \
    va_list rest;                                     \
    va_start(rest, flags);                            \
    int fd = opener(path, flags, rest);               \
    va_end(rest);                                     \
    return fd;                                        \
  }

#ifdef __GLIBC__
typedef __SOCKADDR_ARG address_out;
typedef __CONST_SOCKADDR_ARG address_in;
#else
typedef struct sockaddr *address_out;
typedef const struct sockaddr *address_in;
#endif

/* As in linux/futex.h, which does not come with musl. */
enum { FUTEX_WAIT = 0, FUTEX_WAKE = 1, FUTEX_WAIT_BITSET = 9, FUTEX_PRIVATE_FLAG = 128, FUTEX_CLOCK_REALTIME = 256 };
#define FUTEX_CMD_MASK (~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME))
#define FUTEX_BITSET_MATCH_ANY UINT32_MAX

/* Times are in nanoseconds. */
#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX
/* The tape has the clock in multiples of this. */
#define CLOCK_UNIT (100 * US)
/* The most samples of the clock, and the most deliveries of input, that one step can have. */
enum { STEP_ITEMS_MAX = 512 };

static inline int64_t smaller(int64_t left, int64_t right) { return left < right ? left : right; }
static inline int64_t larger(int64_t left, int64_t right) { return left > right ? left : right; }
static inline struct timespec to_timespec(int64_t time) { return (struct timespec){time / SECOND, time % SECOND}; }
static inline int64_t from_timespec(const struct timespec *time) {
  return time->tv_sec >= NEVER / SECOND / 4 ? NEVER : time->tv_sec * SECOND + time->tv_nsec;
}

static inline bool clock_is_wall(clockid_t clock) { return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE; }
static inline bool clock_is_held(clockid_t clock) {
  return clock_is_wall(clock) || clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
         clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME;
}

/* start.c. Unless a function says otherwise, its caller holds the lock. */
enum mode { OFF, RECORDING, STEPPING };
extern _Atomic enum mode mode;
/* The client has connected. */
extern atomic_bool is_connected;
extern struct settings {
  enum mode mode;
  int channel_port, recorder_pid;
  char entropy[17], prefix[8];
  /* When stepping: the wall clock at the start, and the clock just before and just after the accept. */
  int64_t wall_start, before_accept, after_accept;
  /* The step on which to wait for a debugger, or -1. */
  int64_t debugged_step;
  /* Where the supervisor is asked, or -1. */
  int supervisor_fd;
  char helpers_path[1024];
} settings;
/* Threads that are at work in the shim, although the kernel may show them as blocked. */
extern atomic_int threads_in_shim;
extern PER_THREAD bool holds_lock;
void lock(void);
void unlock(void);
void activate(void);
void hide_from_children(void);
void show_to_children(void);
/* Lets the server run free from here on. */
void quit(const char *reason);

/* kernel.c. These need no lock. */
long raw_syscall(long number, long a, long b, long c, long d, long e, long f);
int64_t kernel_clock(clockid_t clock);
void kernel_pause(int64_t length);
int kernel_poll(int fd, short events, int64_t timeout);

/* channel.c */
/* What the tape has for one step: how far the clock moves at each sample, and when the inputs become readable. */
struct step {
  int sample_count, delivery_count;
  int64_t samples[STEP_ITEMS_MAX];
  struct delivery {
    /* Bytes from the client in all. */
    uint64_t bytes;
    /* 0 is right after the last snapshot. Otherwise it is 1 more than the microseconds on the clock since then. */
    int64_t moment;
  } deliveries[STEP_ITEMS_MAX];
};
extern struct step step;
void channel_announce(int port);
/* The port that the server printed after LISTENING:, or 0. */
int channel_game_port(void);
void channel_tell(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Waits for the next step, and puts it in `step`. */
void channel_read_step(void);
void channel_check(void);
void channel_close(void);

/* clock.c */
/* Since the shim became active. It can be read without the lock. */
extern _Atomic int64_t now;
extern int64_t step_start;
/* How often the clock has moved. */
extern uint64_t clock_moves;
/* The loop never sleeps, so its own reads move the clock. */
extern bool is_spinning;
extern PER_THREAD bool runs_the_loop;
void clock_start(void);
int64_t real_now(void);
/* The server's wall clock, and whether a time on the real one is after the start. These need no lock. */
int64_t clock_wall(void);
bool clock_is_since_start(const struct timespec *real_wall);
/* An absolute time on one of the server's clocks, as a value of `now`. It needs no lock. */
int64_t clock_deadline(clockid_t clock, const struct timespec *time);
clockid_t clock_nearest(const struct timespec *time);
void clock_accept(void);
void clock_wake(int64_t deadline);
/* Gives how far it moved. */
int64_t clock_snapshot(void);
bool clock_slept_this_step(void);
/* In a recording, by this thread. It needs no lock. */
bool clock_was_just_read(void);
void clock_release(void);

/* threads.c */
struct patience {
  /* How much CPU time the other threads may use before we stop waiting for them. */
  int64_t budget;
  int64_t cpu_at_start;
  int tries;
};
/* Set once the shim has stopped waiting for a busy thread. The run may then not repeat. */
extern bool outran_a_thread;
/* How many threads are waiting for others to block. */
extern int threads_settling;
bool threads_are_blocked(struct patience *patience);
bool threads_exceed(const struct patience *patience);
void threads_ignore_busy(int64_t budget);
/* Waits for the other threads to block, for up to `budget` of their CPU time. It lets go of the lock meanwhile. */
bool threads_settle(int64_t budget);
/* The same, for one thread. */
void threads_await(int id, int64_t budget);
/* At the accept, only a thread that is still busy counts as outrun. */
void threads_start_play(void);
int threads_own_id(void);
/* Lets go of the lock for a moment. */
void threads_give_way(int tries);
/* It needs no lock. */
void threads_note_new(void);
/* The same as threads_settle, if a thread was made since the last call. */
void threads_settle_new(void);
/* How long the threads have run, or waited for a core. */
int64_t threads_active_time(void);
void threads_forget(void);

/* unseen.c */
/* The scheduler has seen a wait since the last look. */
extern bool has_waited;
/* Every thread is blocked, and the shim has not woken one since. */
extern bool is_idle;
void unseen_start(void);
void unseen_check_while_running(void);
void unseen_check_at_snapshot(void);
void unseen_check_at_empty_read(void);
void unseen_check_for_timers(void);

/* scheduler.c */
struct wait {
  int64_t deadline;
  /* Waits in real time for the caller's own event, and says whether that came. NULL for a plain sleep. */
  bool (*attempt)(struct wait *wait, int64_t timeout);
  /* Waking this futex ends an attempt early. */
  void *futex;
  /* It only lets all earlier deadlines pass, and does not move the clock to its own. */
  bool is_passive;
  /* It is in the middle of an update, so no input may come in. */
  bool is_turn;
  /* The rest is the scheduler's. */
  struct wait *next;
  int64_t real_deadline, held_until;
  int thread;
  bool is_overdue;
  atomic_uint wakes;
};
/* False if the deadline came first. The caller does not hold the lock. */
bool wait_for(struct wait *wait);
void scheduler_rouse(void);
/* No thread is waiting for the others any more. */
void scheduler_resume(void);
/* For a loop that moves the clock without blocking. It lets go of the lock meanwhile. */
void scheduler_end_overdue_waits(void);
/* The thread that the clock last woke. */
extern int last_woken;
void scheduler_postpone_loop(int64_t length);
void scheduler_forget(void);
static inline int64_t deadline_after(int64_t length) { return length == NEVER ? NEVER : now + length; }
/* Whether a wait goes through the scheduler. It needs no lock. */
static inline bool holds_waits(void) { return mode != OFF && !holds_lock; }

/* connection.c */
extern int game_fd;
extern atomic_bool uses_epoll;
/* It needs no lock. */
bool is_game(int fd);
/* The server is blocked in accept, and its client is on the way. */
bool is_awaiting_client(void);

/* inputs.c */
extern uint64_t bytes_read;
/* The server waits for the socket to become readable, and does not only read it. It takes the lock. */
void inputs_are_awaited(void);
bool inputs_are_open(void);
void inputs_open(void);
/* Each makes readable what is due. The first takes one piece, for a reader that sees each, and says whether there was one. */
bool inputs_deliver_next(int64_t next_time);
void inputs_deliver_while_running(int64_t next_time);
void inputs_begin_step(void);
void inputs_check(void);
void inputs_release(void);

/* snapshots.c */
extern uint64_t steps;
/* The loop has done its work since it last woke. */
extern bool has_sent_since_wake;
/* Time spent waiting for sr-tape itself, since the accept. */
extern int64_t time_held;
void step_first(void);
/* Tells the log that the next step has begun. */
void step_mark(void);
/* Tells the log that no more marks will come: the client has gone, or the shim quits. */
void step_unmark(void);

/* helpers.c */
void helpers_note_ends(void);
void helpers_forget(void);
/* In a replay: whether the wait must take real time, for the sake of a process that the server started. */
bool helpers_hold_back(struct wait *wait);

/* file-times.c. It needs no lock. */
void file_restamp(int fd);

/* variables.c */
void variables_tell(void);

/* debugger.c */
void debugger_await(void);

/* for-probe.c. These need no lock. */
/* The step that is under way, or -1 before the client has connected. */
EXPORT int64_t sr_tape_step(void);
/* Waits until every other thread is blocked, and none waits here with a lower rank. */
EXPORT void sr_tape_take_turn(int64_t rank);
/* The program is about to start itself again. */
EXPORT void sr_tape_before_exec(void);
