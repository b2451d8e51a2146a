/* Which process the shim acts in, its lock, and its end. */
#include "shim.h"
#include <inttypes.h>
#include <link.h>
#include <sys/auxv.h>

_Atomic enum mode mode;
atomic_bool is_connected;
struct settings settings;
atomic_int threads_in_shim;
PER_THREAD bool holds_lock;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char *variable;

void lock(void) {
  threads_in_shim++;
  holds_lock = true;
  pthread_mutex_lock(&mutex);
  threads_in_shim--;
}

void unlock(void) {
  pthread_mutex_unlock(&mutex);
  holds_lock = false;
}

void quit(const char *reason) {
  if (mode == OFF) return;
  clock_release();
  mode = OFF;
  if (reason) channel_tell("quit %s\n", reason);
  settings.mode = OFF;
  channel_close();
  step_unmark();
  inputs_release();
  scheduler_rouse();
}

/* In place, since setenv is not safe beside other threads. */
void hide_from_children(void) { variable[0] = '-'; }

void show_to_children(void) {
  if (settings.mode != OFF) variable[0] = settings.mode == RECORDING ? 'r' : 's';
}

/* A child from before the accept may be the server, as in a daemon. A later one is a helper. */
static void after_fork_in_child(void) {
  mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  threads_in_shim = 0;
  threads_forget();
  scheduler_forget();
  helpers_forget();
  if (!is_connected) return;
  clock_release();
  mode = settings.mode = OFF;
  channel_close();
}

void activate(void) {
  if (mode != OFF || settings.mode == OFF) return;
  clock_start();
  pthread_atfork(NULL, NULL, after_fork_in_child);
  mode = settings.mode;
}

static int find_listen(struct dl_phdr_info *program, size_t size, void *found) {
  (void)size;
  /* With Bevy's dynamic_linking, the program listens through Rust's own library. */
  *(bool *)found |= strstr(program->dlpi_name, "/libstd-") != NULL;
  if (program->dlpi_phdr != (void *)getauxval(AT_PHDR)) return 0;
  for (int index = 0; index < program->dlpi_phnum; index++) {
    if (program->dlpi_phdr[index].p_type != PT_DYNAMIC) continue;
    uintptr_t names = 0, length = 0;
    for (ElfW(Dyn) *entry = (void *)(program->dlpi_addr + program->dlpi_phdr[index].p_vaddr); entry->d_tag; entry++) {
      if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
      if (entry->d_tag == DT_STRSZ) length = entry->d_un.d_val;
    }
    /* glibc relocates this address, and musl does not. */
    if (names < program->dlpi_addr) names += program->dlpi_addr;
    *(bool *)found |= names != 0 && memmem((void *)names, length, "\0listen", sizeof "\0listen") != NULL;
  }
  return 0;
}

static bool starts_with_any(const char *text, const char *const *starts) {
  while (*starts && strncmp(text, *starts, strlen(*starts)) != 0) starts++;
  return *starts != NULL;
}

/* A launcher may have closed it. */
static bool is_supervisors(int fd) {
  char link[32], target[32] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  return readlink(link, target, sizeof target - 1) > 0 && strstr(target, "seccomp notify");
}

/*
 * A game's clock and entropy must be held from its first instruction, before it is known to be the game. So that
 * goes for a program that can call listen, unless it is a known tool. Any other is held once it does call listen.
 */
__attribute__((constructor)) static void start(void) {
  static const char *const never[] = {"/cargo\n", "/cargo-", "/rustc\n", "/rustup\n", "/sccache\n", "/node\n",
                                      "/nodejs\n", "/bun\n",  "/deno\n",  "/java\n",   "/dotnet\n",  NULL};
  static const char *const interpreters[] = {"/python", "/ruby", "/perl", NULL};
  static const char *const system_folders[] = {"/usr/bin/", "/usr/sbin/", "/bin/", "/sbin/", NULL};
  struct settings given = {0};
  char letter, path[4096] = "/";
  variable = getenv("SR_TAPE_SHIM");
  if (!variable ||
      sscanf(variable, "%c %d %d %16s %7s %" SCNd64 " %" SCNd64 " %" SCNd64 " %" SCNd64, &letter,
             &given.channel_port, &given.recorder_pid, given.entropy, given.prefix, &given.wall_start,
             &given.before_accept, &given.after_accept, &given.debugged_step) != 9)
    return;
  ssize_t length = readlink("/proc/self/exe", path, sizeof path - 2);
  if (length <= 0) return;
  path[length] = '\n';
  const char *name = strrchr(path, '/');
  if (letter == '-' || starts_with_any(name, never)) return;
  given.mode = letter == 'r' ? RECORDING : STEPPING;
  given.wall_start *= US, given.before_accept *= US, given.after_accept *= US;
  const char *supervisor = getenv("SR_TAPE_SUPERVISOR"), *helpers = getenv("SR_TAPE_HELPERS");
  given.supervisor_fd = supervisor && is_supervisors(atoi(supervisor)) ? atoi(supervisor) : -1;
  snprintf(given.helpers_path, sizeof given.helpers_path, "%s", helpers ? helpers : "");
  settings = given;
  bool can_listen = false;
  dl_iterate_phdr(find_listen, &can_listen);
  if (!can_listen || starts_with_any(name, interpreters) || starts_with_any(path, system_folders)) return;
  hide_from_children();
  activate();
}
