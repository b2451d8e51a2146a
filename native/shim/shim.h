/*
 * The shim is loaded with LD_PRELOAD into an unchanged server. It holds the server's clock, serves its entropy and
 * decides when the client's bytes become readable. docs/runtime.md describes the whole.
 *
 * Its layers are base/, threads/, held/, probe/ or coverage/ and world/, and calls/, which stands in front of libc. Its files are listed here from
 * the lowest up, and each calls only those before it. Unless a function says otherwise, its caller holds the lock.
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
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
enum { FUTEX_WAIT = 0, FUTEX_WAKE = 1, FUTEX_WAIT_BITSET = 9, FUTEX_WAKE_BITSET = 10, FUTEX_PRIVATE_FLAG = 128, FUTEX_CLOCK_REALTIME = 256 };
#define FUTEX_CMD_MASK (~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME))
#define FUTEX_BITSET_MATCH_ANY UINT32_MAX

/* An old libc does not declare it. */
ssize_t getrandom(void *to, size_t size, unsigned flags);

/* Both as on x86-64. */
enum { PAGE = 4096, BREAKPOINT = 0xcc };

/* Times are in nanoseconds. */
#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX
/* The tape has the clock in multiples of this. */
#define CLOCK_UNIT (100 * US)
/* A thread that has nothing to see to still looks this often. */
#define LONG_PAUSE (100 * MS)
/* The most samples of the clock, and the most deliveries of input, that one step can have. */
enum { STEP_ITEMS_MAX = 512 };
/* The most lengths of a poll that the tape has for one step. */
enum { POLLS_MAX = 16 };

static inline int64_t smaller(int64_t left, int64_t right) { return left < right ? left : right; }
static inline int64_t larger(int64_t left, int64_t right) { return left > right ? left : right; }
static inline struct timespec to_timespec(int64_t time) { return (struct timespec){time / SECOND, time % SECOND}; }
static inline int64_t from_timespec(const struct timespec *time) {
  return time->tv_sec >= NEVER / SECOND / 4 ? NEVER : time->tv_sec * SECOND + time->tv_nsec;
}

static inline bool is_length(const struct timespec *time) { return time && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < SECOND; }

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
/* Whether a read or a write with these flags may wait, and whether then only for a set time. */
bool kernel_blocks(int fd, int flags);
bool kernel_has_timeout(int fd, int option);
void kernel_set_option(int fd, int level, int name, int value);
/* The shim stands in front of libc's own. */
void mutex_lock(atomic_int *mutex);
void mutex_unlock(atomic_int *mutex);

/* base/stack.c. These need no lock. A frame is an address in the program's file, or this, for a library that is not the system's own. */
enum { FOREIGN_FRAME = 1 };
extern uintptr_t program_base;
void stack_start(void);
bool stack_is_ours(const void *address);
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
  uint64_t seed;
  char prefix[8];
  /* When stepping: both clocks at the start, and the clock just before and just after the accept. */
  int64_t wall_start, monotonic_start, before_accept, after_accept;
  /* When stepping: how many steps are stirred. Free threads take no turns. */
  enum schedule { FREE, CALM, SPARING, STIRRED } schedule;
  uint64_t schedule_seed;
  /* The thread that goes on from this choice of this step is late by so long. Choices count from 1. */
  uint64_t late_step, late_choice;
  int64_t late_length;
  bool fills_socket;
  /* The step on which to wait for a debugger, or -1. */
  int64_t debugged_step;
  /* Where the supervisor is asked, or -1. */
  int supervisor_fd;
  char helpers_path[1024], crashes_path[1024], refusals_path[1024];
  /* The text of SR_TAPE_SHIM, in the environment. */
  char *variable;
} settings;
extern atomic_int shim_mutex;
/* Threads that wait for the lock, and that the kernel may show as blocked. */
extern atomic_int threads_locking;
/* This thread has the lock, or waits in the scheduler. A signal's handler then goes straight to libc. */
extern PER_THREAD bool is_in_shim;
/* From the thread's place in the tree of threads that made it. The main thread has 0. */
extern PER_THREAD uint64_t thread_name;
void lock(void);
void unlock(void);
void forget_lock(void);
/* The held clock, since the shim became active. Once it is released, it runs `lead` ahead of real time. These need no lock. */
extern _Atomic int64_t now, lead;
extern atomic_bool is_released;
/* What a replay skipped before it became live play. Real time counts it. It needs no lock. */
extern _Atomic int64_t time_skipped;
/* `time_held` was spent waiting for sr-tape itself, since the accept. */
extern int64_t real_start, step_start, time_held;
/* `deliveries` counts each time that more input became readable. */
extern uint64_t clock_moves, deliveries, steps;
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
/* Whether a wait goes through the scheduler. It needs no lock. */
static inline bool holds_waits(void) { return mode != OFF && !is_in_shim; }

/* base/threads.c */
struct wait {
  int64_t deadline;
  /* It also ends when this futex, lock or thread is woken, or when one of these descriptors is ready. */
  const void *object;
  struct pollfd *fds;
  nfds_t fd_count;
  const sigset_t *mask;
  /* A wake that the shim did not see has changed this. */
  _Atomic uint32_t *word;
  uint32_t expected;
  /* It only lets all earlier deadlines pass, and does not move the clock to its own. */
  bool is_passive;
  /* It lets the other threads go first in the middle of an update, so no input may come in. */
  bool gives_way;
  /* It goes on with a sleep that a signal cut short. */
  bool is_resumed;
  /* The rest is the scheduler's. */
  struct wait *next;
  struct thread *thread;
  int64_t length, real_deadline, held_until;
  /* A signal's handler has run, or the thread is to be cancelled. */
  bool has_expired, had_signal;
  /* The loop has given another thread work, and will look again for its result. */
  bool is_poll;
  /* It is a sleep that the update might have done without. */
  bool may_be_cut;
};
struct thread {
  struct thread *next;
  /* The kernel's. It is 0 until the thread has started. */
  int id;
  pthread_t handle;
  uint64_t name;
  void *(*function)(void *), *argument, *signal_stack;
  /* One that is RUNNING may be waiting for its turn. One that is LOOSE runs without, or blocks where we do not see it. */
  enum { RUNNING, WAITING, LOOSE } state;
  struct wait *wait;
  atomic_uint rouses;
  /* Its own time, if it woke while the clock had to stand still. */
  _Atomic int64_t ahead;
  int64_t rank, rank_before_yield, cpu_at_wake;
  uint64_t draws, woke_at;
  /* Since when another thread has waited for it, before moving the clock. */
  struct grace {
    uint64_t moment;
    int64_t cpu_at_start, started;
  } grace;
  /* Since it last waited, or woke another. */
  atomic_uint yields;
  /* The one core that it is kept on, or -1. */
  int core;
  /* Its place in the probe's report. */
  int sighting;
  /* `is_busy` lasts until its next wait, and `was_let_go` for good. */
  bool is_resuming, is_yielding, is_busy, was_let_go;
  /* It may be blocked, but only by us: until sr-tape has read what it writes, or another thread has gone first. */
  atomic_bool is_held_up;
  bool is_cancelled;
};
/* In the order of their starts. `turn` is the one that runs, where they take turns. */
extern struct thread *threads, *turn;
extern PER_THREAD struct thread *self;
extern atomic_int thread_count;
extern atomic_bool takes_turns;
/* Earliest first. */
extern struct wait *waits;
struct thread *thread_add(uint64_t name);
void thread_remove(struct thread *thread);
void threads_keep_only_self(void);
void thread_rouse(struct thread *thread);
void threads_set_free(void);
bool threads_another_runs(void);
/* Lets go of the lock until it is roused, or for `timeout`. With `polled` it cannot be roused, and says whether a descriptor is ready. */
bool thread_pause(int64_t timeout, struct wait *polled);
void waits_add(struct wait *wait);
void waits_take_out(struct wait *wait);
/* These two need no lock. */
static inline int64_t thread_now(void) { return self ? larger(now, self->ahead) : now; }
static inline int64_t deadline_after(int64_t length) { return length == NEVER ? NEVER : thread_now() + length; }

/* base/game-socket.c */
/* The descriptor that the game used last. The shim keeps none of its own, which would hold the connection open. */
extern int game_fd;
extern struct stat game_file;
/* The port on which the server is blocked in accept. */
extern atomic_int accepting_port;
/* In real time. */
extern int64_t listened_at;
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
  int sample_count, delivery_count, poll_count;
  /* See held/step-length.c. Most steps have a length of 0. */
  int64_t length, slept, polls[POLLS_MAX];
  bool is_last;
  int64_t samples[STEP_ITEMS_MAX];
  struct delivery {
    /* Bytes from the client in all. */
    uint64_t bytes;
    /* 0 is right after the last snapshot. Otherwise it is 1 more than the microseconds on the clock since then. */
    int64_t moment;
    /* The rest of a frame, for a build that waits for it where the recorded one did not. */
    bool is_rest;
  } deliveries[STEP_ITEMS_MAX];
};
extern struct step step;
/* sr-tape has ended the run in the middle of an update, and keeps the connection open until that is over. */
extern bool is_ending;
void channel_announce(int port);
/* The port that the server printed after LISTENING:, or 0. */
int channel_game_port(void);
/* It opens at the first listen. A line that cannot be sent makes the shim quit, and so ends the turns. */
bool channel_is_open(void);
void channel_send(const char *line, long length);
void channel_tell(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Waits for the next step, and puts it in `step`. False if live play is to begin in its place. */
bool channel_read_step(void);
void channel_check(void);
/* In a recording: whether the client is behind with its reading. */
void channel_take_news(void);
void channel_finish_update(void);
void channel_close(void);
/* Lets the server run free from here on. */
void quit(const char *reason);

/* threads/loop.c */
/* `last_woken` is the thread that the clock last woke in this step. */
extern struct thread *loop_thread, *last_woken;
/* The loop has not woken since its snapshot. Another thread sends the snapshots while it sleeps. */
extern bool has_sent, has_writer;
/* In a replay: every thread has been blocked between two of its updates. A loop that never sleeps has no such moment. */
extern bool has_rested;
/* How long it last slept after a snapshot. */
extern int64_t last_rest;
void loop_note_resume(const struct wait *wait);
void loop_note_snapshot(void);
/* It waits for time or for input, and not for a thread that does part of its update. */
bool loop_is_resting(void);
/* NEVER unless it rests until some time. */
int64_t loop_rest_end(void);
/* It has started or woken another thread in this update; and since its last wait with a deadline. */
extern bool has_handed_out, has_just_handed_out;
void loop_note_handing_out(void);
bool loop_may_poll(const struct wait *wait, bool has_slept);
/* As this wait ends by its deadline: whether its time went on a part of the update. */
bool loop_awaits_work(const struct wait *wait);
/* Between its updates, other threads are passing an input on to it, or one of them sets its pace. */
bool loop_relies_on_order(void);
void loop_postpone(int64_t length);

/* threads/overlap.c */
void overlap_begin(uint64_t choice, bool is_stirred);
void overlap_end(void);
/* The thread uses the game's socket, so it must never be made late. */
void overlap_cancel(void);
/* That much of the CPU time was ours. */
void overlap_discount(int64_t cpu);
void overlap_tell(int64_t step_length);

/* threads/cores.c */
void cores_share_with(struct thread *thread);
void cores_release(struct thread *thread);
bool cores_release_if_due(struct thread *thread);

/* threads/instructions.c. It needs no lock. */
struct instruction {
  /* 0 for one that is not known. */
  int length;
  enum instruction_kind { PLAIN, CALL, LOOP, ATOMIC, PAUSE } kind;
};
struct instruction instruction_at(const unsigned char *start);

/* threads/code.c */
/* What a breakpoint is for. */
enum { PREEMPTS = 1, YIELDS = 2, IS_FOLLOWED = 4, IS_LISTED = 8 };
extern struct code {
  unsigned char *start, *end;
  uint32_t function_count, place_count;
  struct code_place {
    uint32_t offset;
    unsigned char own_byte, length, kind, uses;
    /* It is the entry of a function that loads or stores an atomic value, or of one whose calls the probe lists. */
    bool is_operation, is_listed;
  } *places;
} code;
/* SIGTRAP and SPIN_SIGNAL are ours, and the code has breakpoints. */
extern bool is_preempting;
/* False if the code cannot be read or changed. */
bool code_open(void);
int64_t code_function_at(const unsigned char *address);
/* Puts a breakpoint on each function that has not been read, or takes those away. */
void code_await_calls(bool awaits);
/* Gives how many places it has added. */
uint32_t code_read_function(uint32_t function);
bool code_is_entry(const unsigned char *address);
struct code_place *code_place_at(const unsigned char *address);
void code_set_uses(struct code_place *place, unsigned uses);

/* threads/spins.c */
/* It starts a check. A SIGTRAP would not do: the kernel drops one of two that are pending, which may be a breakpoint's. */
enum { SPIN_SIGNAL = SIGURG };
/* Has the thread find out whether it only spins. */
void spins_ask(struct thread *thread, int64_t cpu_used);
/* For each of our two signals. It does not take the lock. */
enum spin { NO_CHECK, CHECKING, SPINS };
enum spin spins_follow(const siginfo_t *cause, void *context, bool may_step);

/* threads/watch.c */
/* A thread that has used less CPU time than this since it woke is only waiting for a core, perhaps with an input to pass on. */
#define GRACE (5 * MS)
enum { YIELDS_TO_SPIN = 64 };
/* Of the threads that run without a turn. */
enum activity { ALL_BLOCKED, JUST_WOKEN, BUSY };
enum activity watch_activity(int64_t grace);
/* Whether another free thread is still to be waited for: until it blocks, or has used the grace that each wake and step gives it. */
bool watch_grants_grace(struct thread *thread);
void watch_note_wake(void);
/* A thread that has left the scheduler still has some of libc's code to run. */
void watch_note_end(void);
bool watch_sees_ending(void);
/* Gives the grace anew to each thread that is not known to be busy. */
void watch_renew_grace(void);
/* One has run out of turn, so the run may not repeat. */
extern bool has_loose_thread;
/* Whether the thread whose turn it has been since `choice` must be let go. It is checked for a spin once it has used `patience`. */
bool watch_finds_stuck(struct thread *thread, uint64_t choice, int64_t patience);
/* How long the threads have run, or waited for a core. */
int64_t watch_active_time(void);

/* threads/turns.c */
/* Where a thread may lose its turn. The same list is in probe.ts. */
enum turn_point { AT_WAIT, AT_WAKE, AT_YIELD, AT_PREEMPTION, AT_OPERATION, AFTER_OPERATION };
extern struct turns {
  /* In a step that is not stirred, a thread runs until it waits. */
  bool is_stirred;
  /* With `fixed_seed`, each thread keeps one rank. */
  uint64_t seed, fixed_seed, choices_in_step;
  /* The thread that the settings call late, and the same while it is held back. */
  struct thread *slow, *late;
  int64_t late_until;
} turns;
/* The probe sets it. It says whether the turn is to be given anew. */
extern bool (*on_proceed)(enum turn_point point);
void turns_begin_step(void);
void turns_fix(uint64_t seed);
void turns_stir(uint64_t seed);
void turns_rank_last(struct thread *thread);
void turns_pass(void);
void turns_offer(enum turn_point point);
bool turns_allow_self(void);
/* For the thread that has got the turn. False if it has lost it again. */
bool turns_proceed(enum turn_point point);
void turns_note_ready(struct thread *thread);
void turns_note_end(void);
void turns_end_wait(struct wait *wait, bool has_expired);
/* These end the waits for an object, and those whose descriptors are ready. */
int turns_wake(const void *object, int most);
bool turns_wake_ready(void);
void turns_make_late(void);
void turns_end_lateness(void);
/* For a thread without the turn. It gives the real time after which to look again. */
int64_t turns_watch(bool has_just_paused);

/* held/addresses.c. These need no lock. */
void addresses_move(void);
size_t addresses_stack_gap(const void *top);

/* held/full-socket.c */
void full_socket_note(int64_t frame, int64_t offset, bool is_refused);
bool full_socket_is_coming(void);
/* In a replay: how many more bytes of the frame fit. */
int64_t full_socket_room(int64_t frame, int64_t offset, bool is_new_write);
void full_socket_note_watch(int epoll_fd, int fd, const void *event);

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
/* The preemption sets it, since its breakpoints would stop a debugger. */
extern void (*on_debugger)(void);
void step_mark(void);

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
void helpers_note_kill(pid_t pid);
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
/* Each makes one piece readable, for a reader that sees each, and says whether there was one. */
bool inputs_deliver_next(int64_t next_time);
bool inputs_deliver_at_start(void);
bool inputs_deliver_rest(void);
void inputs_end_step(void);
/* In a replay: the step has more. */
bool inputs_are_due(void);
void inputs_check(void);
uint64_t inputs_readable(void);
/* Reads what is readable. */
ssize_t inputs_take(int fd, struct msghdr *message, int flags, size_t skipped);
ssize_t inputs_receive_part(int fd, struct msghdr *message, int flags, size_t skipped, size_t most);

/* held/step-length.c */
/* In a recording: the clock has moved while a thread worked. */
void step_length_require(void);
/* For the loop's waits. The second says whether that one counts as a poll, here or on the tape. */
void step_length_note_wait(const struct wait *wait);
bool step_length_note_expiry(bool is_poll);
int64_t step_length_wanted(void);
void step_length_end(int64_t length);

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
/* The same time as the kernel would take it, once the clock has been let go. It needs no lock. */
const struct timespec *clock_for_kernel(clockid_t clock, const struct timespec *time, struct timespec *room);
clockid_t clock_nearest(const struct timespec *time);
void clock_accept(void);
/* A replay takes the time of a wait for a thread's work off what the tape has for the step's work. The second gives what is left. */
void clock_wake(int64_t deadline, bool is_work);
int64_t clock_work_left(void);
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
bool clock_is_read_often(void);

/* held/deadlines.c */
/* In this step of a recording, a wait ended while a thread was busy. */
extern bool has_outrun;
/* Does what is due, and gives the real time after which to look again. */
int64_t deadlines_pass(bool has_just_paused);
/* Every thread that can run only spins, and has done so until the first deadline. */
void deadlines_pass_for_spin(void);

/* held/scheduler.c. Any of these may let go of the lock meanwhile. */
/* The probe sets it. */
extern void (*on_pause)(void);
/* Makes this thread one that the scheduler knows, with the turn. */
void scheduler_enter(void);
void scheduler_start_thread(void);
void scheduler_end_thread(void);
void scheduler_offer_turn(enum turn_point point);
void scheduler_yield(void);
/* False if the deadline came first. It may also end for no reason. */
bool scheduler_wait(struct wait *wait);
/* Lets the other threads run until they block, and with them those whose deadlines are no later than this. */
enum { NO_DEADLINES = -1 };
void scheduler_give_way(int64_t to_deadline);

/* held/preemption.c */
/* The probe sets these, for the places that it lists. */
extern void (*on_place)(struct code_place *place);
extern bool lists_places;
void preemption_start(void);
void preemption_stop(void);
void preemption_arm_anew(void);
/* Makes each atomic operation a point, and the moment after it another. */
void preemption_follow(bool follows);
/* Reads the function around an address, and gives the place there. */
struct code_place *preemption_read(const unsigned char *address);

/* held/handover.c */
void hand_over(void);

/* held/steps.c */
extern bool has_new_thread;
/* How much of the frame that is under way has gone out. */
extern int64_t frame_offset;
/* Of its prefix, or else of its body. */
int64_t steps_bytes_missing(void);
/* The socket is full, and the server may play on before its snapshot is whole. */
void steps_begin_early(void);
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
/* A read or a write of the game's socket has moved less than was asked for. */
void probe_note_cut(bool is_write);
/* It says whether it has filled `to`. */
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

/* calls/. These need no lock. */
void file_restamp(int fd);
void randomness_note_open(int fd, const char *path);
bool randomness_is_in(int fd);
/* Before a call that would block until the descriptor is readable, and keep the turn meanwhile. */
void descriptor_await(int fd);
