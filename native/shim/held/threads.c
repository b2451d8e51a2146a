/* Whether every other thread is blocked. The kernel is asked, so it does not matter how a thread blocks. */
#include "../shim.h"
#include <sched.h>

enum { THREADS_MAX = 512, YIELDS = 16 };
#define NEW_THREAD_BUDGET (2 * MS)
#define ACCEPT_BUDGET (5 * MS)

bool outran_a_thread;
int threads_settling;

static struct thread {
  int id, stat_fd;
  int64_t cpu, cpu_at_start;
  bool is_running;
  /* It kept the loop waiting too long, and is not waited for until it has blocked once. */
  bool is_ignored;
} threads[THREADS_MAX];
static int thread_count, task_folder = -1;
/* All the CPU time that threads have used while they were waited for. */
static int64_t others_cpu;
static atomic_bool has_new_thread;

static int open_in_task(int id, const char *name) {
  char path[48];
  snprintf(path, sizeof path, "%d/%s", id, name);
  return kernel_open(task_folder, path, O_RDONLY);
}

void threads_forget(void) {
  while (thread_count > 0) kernel_close(threads[--thread_count].stat_fd);
  if (task_folder >= 0) kernel_close(task_folder);
  task_folder = -1;
}

static void add_thread(int id) {
  for (int index = 0; index < thread_count; index++)
    if (threads[index].id == id) return;
  int fd = thread_count < THREADS_MAX ? open_in_task(id, "stat") : -1;
  if (fd >= 0) threads[thread_count++] = (struct thread){.id = id, .stat_fd = fd};
  else if (errno != ENOENT && errno != ESRCH) quit("it has more threads than the shim can follow");
}

/* False if the list had to change. The folder has two links more than the process has threads. */
static bool list_is_current(void) {
  struct stat folder;
  if (task_folder < 0) task_folder = kernel_open(AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY);
  if (fstat(task_folder, &folder) != 0) return quit("there is no /proc to show its threads"), true;
  if ((int)folder.st_nlink - 2 == thread_count) return true;
  _Alignas(8) char entries[4096];
  lseek(task_folder, 0, SEEK_SET);
  for (long size; (size = raw_syscall(SYS_getdents64, AS_OWN_CALL(task_folder), (long)entries, sizeof entries, 0, 0, 0)) > 0;) {
    /* An entry has its length at byte 16, and its name at byte 19. */
    for (char *entry = entries; entry < entries + size; entry += *(uint16_t *)(entry + 16))
      if (entry[19] != '.') add_thread(atoi(entry + 19));
  }
  return false;
}

static int64_t cpu_of(const struct thread *thread) { return kernel_clock((clockid_t)(~(unsigned)thread->id << 3 | 6)); }

/* The state follows the thread's name, which is in brackets. */
static bool is_running(const struct thread *thread) {
  char text[96];
  long size = raw_syscall(SYS_pread64, thread->stat_fd, (long)text, sizeof text, 0, 0, 0);
  const char *name_end = size > 0 ? memrchr(text, ')', size) : NULL;
  return !name_end || (name_end[2] != 'S' && name_end[2] != 'Z');
}

/*
 * One thread can wake another and then block while we look at them in turn. So they count as blocked only if none
 * of them has used any CPU time since before the first look.
 */
bool threads_are_blocked(struct patience *patience) {
  list_is_current();
  if (thread_count == 1 || mode == OFF) return true;
  int self = kernel_thread_id();
  bool are_blocked = true;
  for (struct thread *thread = threads; thread < threads + thread_count; thread++) {
    if (thread->id == self) continue;
    int64_t cpu = cpu_of(thread);
    if (!thread->is_ignored) others_cpu += larger(cpu - thread->cpu, 0);
    thread->cpu = cpu;
    if (patience->tries == 0) thread->cpu_at_start = cpu;
    if (thread->cpu >= 0) continue;
    kernel_close(thread->stat_fd);
    *thread-- = threads[--thread_count];
    are_blocked = false;
  }
  if (patience->tries++ == 0) patience->cpu_at_start = others_cpu;
  /* A thread that waits for the supervisor to answer is at work on a file, and the kernel shows it as blocked. */
  if (settings.supervisor_fd >= 0 && kernel_poll(settings.supervisor_fd, POLLIN | POLLOUT, 0) & (POLLIN | POLLOUT)) are_blocked = false;
  for (struct thread *thread = threads; thread < threads + thread_count; thread++) {
    thread->is_running = thread->id != self && is_running(thread);
    thread->is_ignored &= thread->is_running;
    are_blocked &= thread->is_ignored || !thread->is_running;
  }
  for (struct thread *thread = threads; are_blocked && thread < threads + thread_count; thread++)
    are_blocked = thread->id == self || thread->is_ignored || cpu_of(thread) == thread->cpu;
  return are_blocked && threads_in_shim == 0 && list_is_current();
}

/* CPU time and not real time, so that a busy machine is never taken for a busy thread. */
bool threads_exceed(const struct patience *patience) { return others_cpu - patience->cpu_at_start > patience->budget; }

/* One that has used under half its share is only waiting for a core, perhaps with an input to pass on. */
void threads_ignore_busy(int64_t budget) {
  int running = 0;
  for (int index = 0; index < thread_count; index++) running += threads[index].is_running;
  for (struct thread *thread = threads; thread < threads + thread_count; thread++) {
    thread->is_ignored |= thread->is_running && thread->cpu - thread->cpu_at_start >= budget / running / 2;
    outran_a_thread |= thread->is_ignored;
  }
}

void threads_give_way(int tries) {
  threads_in_shim++;
  unlock();
  if (tries < YIELDS) sched_yield();
  else kernel_pause(50 * US);
  lock();
  threads_in_shim--;
}

static bool settle(int64_t budget, bool gives_way) {
  struct patience patience = {.budget = budget};
  bool are_blocked;
  threads_settling++;
  while (!(are_blocked = threads_are_blocked(&patience)) && !threads_exceed(&patience)) {
    threads_give_way(patience.tries);
    /* Two threads that wait for each other here would never stop. */
    if (gives_way && threads_settling > 1 && patience.tries > 4 * YIELDS) break;
  }
  if (--threads_settling == 0) waits_resume_leader();
  return are_blocked;
}

bool threads_settle(int64_t budget) { return settle(budget, true); }

void threads_settle_last(int64_t budget) { settle(budget, false); }

static void await_one(int id, int64_t budget) {
  int64_t cpu_at_start = cpu_of(&(struct thread){.id = id});
  for (int tries = 0; mode != OFF; tries++) {
    struct thread *thread = threads;
    while (thread < threads + thread_count && thread->id != id) thread++;
    if (thread == threads + thread_count) return;
    int64_t cpu = cpu_of(thread);
    if (cpu < 0 || cpu - cpu_at_start > budget) return;
    /* It is also shown as blocked while it waits for our lock. */
    if (!is_running(thread) && (threads_in_shim == 0 || tries >= 4 * YIELDS)) return;
    threads_give_way(tries);
  }
}

void threads_await(int id, int64_t budget) {
  threads_settling++;
  await_one(id, budget);
  if (--threads_settling == 0) waits_resume_leader();
}

void threads_start_play(void) {
  for (int index = 0; index < thread_count; index++) threads[index].is_ignored = false;
  outran_a_thread = false;
  if (!threads_settle(ACCEPT_BUDGET)) threads_ignore_busy(ACCEPT_BUDGET);
}

void threads_note_new(void) { has_new_thread = true; }

/* A new thread must reach its first wait at the same time on the clock in every run. */
void threads_settle_new(void) {
  if (atomic_exchange(&has_new_thread, false)) threads_settle(NEW_THREAD_BUDGET);
}

int64_t threads_active_time(void) {
  int64_t total = 0;
  list_is_current();
  for (int index = 0; index < thread_count; index++) {
    char text[64] = "", *rest;
    int fd = open_in_task(threads[index].id, "schedstat");
    raw_syscall(SYS_read, fd, (long)text, sizeof text - 1, 0, 0, 0);
    total += larger(strtoll(text, &rest, 10), cpu_of(&threads[index]));
    total += strtoll(rest, NULL, 10);
    kernel_close(fd);
  }
  return total;
}
