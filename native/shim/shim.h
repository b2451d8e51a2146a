/*
 * The shim is loaded with LD_PRELOAD into an unchanged server. It holds the server's clock, serves its entropy and
 * decides when the client's bytes become readable. docs/runtime.md describes the whole.
 *
 * Its layers are base/, held/, probe/ or coverage/ and world/, and calls/, which stands in front of libc. Its files are listed here from
 * the lowest up, and each calls only those before it. Unless a function says otherwise, its caller holds the lock.
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "../common.h"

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

/* Gives the next word's number. */
static inline uint64_t fill_from_seed(void *to, size_t size, uint64_t seed, uint64_t number) {
  for (size_t filled = 0; filled < size; filled += sizeof seed) {
    uint64_t word = mix(seed ^ mix(number++));
    memcpy((char *)to + filled, &word, smaller(size - filled, sizeof word));
  }
  return number;
}

/* base/kernel.c. These need no lock. */
long raw_syscall(long number, long a, long b, long c, long d, long e, long f);
int64_t kernel_clock(clockid_t clock);
void kernel_pause(int64_t length);
int kernel_poll(int fd, short events, int64_t timeout);
/* The supervisor passes over it. */
int kernel_open(int folder, const char *path, int flags);
int kernel_close(int fd);
int kernel_thread_id(void);
void kernel_set_option(int fd, int level, int name, int value);

/* base/stack.c. These need no lock. A frame is an address in the program's file, or this, for a library that is not the system's own. */
enum { FOREIGN_FRAME = 1 };
extern uintptr_t program_base;
void stack_start(void);
int stack_walk(uint32_t *frames, int most);

/* base/state.c */
enum mode { OFF, RECORDING, STEPPING };
extern _Atomic enum mode mode;
/* The client has connected. */
extern atomic_bool is_connected;
extern atomic_bool uses_epoll;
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
  char helpers_path[1024], crashes_path[1024];
  /* The text of SR_TAPE_SHIM, in the environment. */
  char *variable;
} settings;
/* Threads that are at work in the shim, although the kernel may show them as blocked. */
extern atomic_int threads_in_shim;
extern PER_THREAD bool holds_lock;
void lock(void);
void unlock(void);
void forget_lock(void);
/* The held clock, since the shim became active. Once it is released, it runs `lead` ahead of real time. These need no lock. */
extern _Atomic int64_t now, lead;
extern atomic_bool is_released;
/* What a replay skipped before it became live play. Real time counts it. It needs no lock. */
extern _Atomic int64_t time_skipped;
/* `time_held` was spent waiting for sr-tape itself, since the accept. */
extern int64_t monotonic_start, step_start, time_held;
extern uint64_t clock_moves, steps;
/* A snapshot has begun, and is not whole. */
extern bool is_in_frame;
/* The world is read, and Bevy is in an update. The run does not end before that does. */
extern bool is_mid_update;
/* The reader of the world sets these. The second does not return if the signal comes from its own reading. */
extern void (*on_snapshot)(void), (*on_fault)(int signal);
/* The scheduler has seen a wait since the last look. */
extern bool has_waited;
/* Every thread is blocked, and the shim has not woken one since. */
extern bool is_idle;
int real_clock(clockid_t clock, struct timespec *time);
int64_t real_now(void);
void release_clock(void);
void hide_from_children(void);
void show_to_children(void);
static inline int64_t deadline_after(int64_t length) { return length == NEVER ? NEVER : now + length; }
/* Whether a wait goes through the scheduler. It needs no lock. */
static inline bool holds_waits(void) { return mode != OFF && !holds_lock; }

/* base/waits.c */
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
/* Earliest first. */
extern struct wait *waits;
/* Counts each wait that begins or ends. */
extern uint64_t wait_changes;
/* The thread that the clock last woke. */
extern int last_woken;
extern bool leader_has_paused;
void waits_add(struct wait *wait);
void waits_take_out(struct wait *wait);
void waits_rouse(struct wait *wait);
void waits_rouse_all(void);
/* No thread is waiting for the others any more. */
void waits_resume_leader(void);
void waits_postpone_loop(int64_t length);
void waits_forget(void);

/* base/game-socket.c */
/* The descriptor that the game used last. The shim keeps none of its own, which would hold the connection open. */
extern int game_fd;
extern struct stat game_file;
/* The port on which the server is blocked in accept. */
extern atomic_int accepting_port;
/* It needs no lock. */
bool is_game(int fd);
uint64_t game_bytes_queued(void);
void game_hide_bytes(bool hides);

/* base/log.c */
extern bool has_log_ended;
void log_start(void);
void log_mark(uint32_t number);
/* No more marks will come: the client has gone, or the shim quits. */
void log_end(void);

/* base/channel.c */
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
/* sr-tape has ended the run in the middle of an update, and keeps the connection open until that is over. */
extern bool is_ending;
void channel_announce(int port);
/* The port that the server printed after LISTENING:, or 0. */
int channel_game_port(void);
void channel_send(const char *line, long length);
void channel_tell(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Waits for the next step, and puts it in `step`. False if live play is to begin in its place. */
bool channel_read_step(void);
void channel_check(void);
void channel_finish_update(void);
void channel_close(void);
/* Lets the server run free from here on. */
void quit(const char *reason);

/* held/variables.c. The first two need no lock. */
char *variable_value(const char *name);
void variables_note(const char *name, const char *value);
void variables_tell(void);

/* held/crashes.c. These need no lock. */
void crashes_start(void);
void crashes_note(void);
void *crashes_add_signal_stack(void);
void crashes_remove_signal_stack(void *memory);

/* held/step-start.c */
extern bool is_step_marked;
void step_mark(void);

/* held/threads.c */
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
/* The same, but another thread that waits so too is the one to give up. */
void threads_settle_last(int64_t budget);
/* The same, for one thread. */
void threads_await(int id, int64_t budget);
/* At the accept, only a thread that is still busy counts as outrun. */
void threads_start_play(void);
/* Lets go of the lock for a moment. */
void threads_give_way(int tries);
/* It needs no lock. */
void threads_note_new(void);
/* The same as threads_settle, if a thread was made since the last call. */
void threads_settle_new(void);
/* How long the threads have run, or waited for a core. */
int64_t threads_active_time(void);
void threads_forget(void);

/* held/helpers.c */
struct helper {
  pid_t pid;
  int64_t number, ends_at, real_limit;
};
extern atomic_int helper_count;
/* These two take the lock. */
void helpers_note_start(pid_t pid);
struct helper helper_with(pid_t pid);
bool helper_is_running(pid_t pid);
/* `reaped` is one that the server has just seen end, or 0. */
void helpers_note_ends(pid_t reaped);
void helpers_forget(void);
/* In a replay: whether the wait must take real time, for the sake of a process that the server started. */
bool helpers_hold_back(struct wait *wait);

/* held/unseen.c */
void unseen_start(void);
void unseen_check_while_running(void);
void unseen_check_at_snapshot(void);
void unseen_check_at_empty_read(void);
void unseen_check_for_timers(void);

/* held/inputs.c */
extern uint64_t bytes_read;
/* The server waits for the socket to become readable, and does not only read it. It takes the lock. */
void inputs_are_awaited(void);
bool inputs_have_waiter(void);
bool inputs_are_open(void);
void inputs_open(void);
/* Each makes readable what is due. The first takes one piece, for a reader that sees each, and says whether there was one. */
bool inputs_deliver_next(int64_t next_time);
void inputs_deliver_while_running(int64_t next_time);
void inputs_begin_step(void);
void inputs_check(void);
uint64_t inputs_readable(void);
/* Reads what is readable. */
ssize_t inputs_take(int fd, struct msghdr *message, int flags, size_t skipped);
ssize_t inputs_receive_part(int fd, struct msghdr *message, int flags, size_t skipped, size_t most);

/* held/clock.c */
/* The loop never sleeps, so its own reads move the clock. */
extern bool is_spinning;
extern PER_THREAD bool runs_the_loop;
void clock_start(void);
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
void clock_move_to(int64_t time);
/* These two need no lock. After some reads the first says that it is time to ask for a busy wait's length. */
bool clock_count_read(bool is_of_wall);
int64_t clock_time(clockid_t clock);
/* How far to move the clock for a server that keeps reading it. */
enum { NOT_WAITING = -1 };
int64_t clock_busy_wait_length(void);

/* held/scheduler.c */
/* The loop has done its work since it last woke. */
extern bool has_sent_since_wake;
/* False if the deadline came first. The caller does not hold the lock. */
bool wait_for(struct wait *wait);
/* For a loop that moves the clock without blocking. It lets go of the lock meanwhile. */
void scheduler_end_overdue_waits(void);

/* held/handover.c */
void hand_over(void);

/* held/steps.c */
void step_first(void);
void step_end(void);
void steps_follow(const unsigned char *bytes, size_t size);

/* held/activate.c */
void activate(void);

/* probe/. It is compiled in only for `why`, since it also stands in front of malloc. These need no lock. */
#ifdef WITH_PROBE
#define PROBED(call) (call)
#else
#define PROBED(call) 0
#endif
void probe_start(char **arguments);
void probe_note_thread(void);
void probe_note_open(int fd, const char *path);
/* Each says whether it has filled `to`. */
bool probe_read(int fd, void *to, size_t size);
bool probe_getrandom(void *to, size_t size, unsigned flags);
int64_t probe_clock_offset(int64_t time, bool is_wall);

/* coverage/ and world/. They are compiled in only for a traced build, and need no lock. */
#ifdef WITH_WORLD
#define IN_WORLD(call) (call)
#else
#define IN_WORLD(call) ((void)0)
#endif
void points_start(void);
void world_start(char **arguments);

/* calls/files.c. It needs no lock. */
void file_restamp(int fd);
