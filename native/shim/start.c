/* Reads the settings, and finds out whether this process is one to act in. */
#include "shim.h"
#include <inttypes.h>
#include <link.h>
#include <sys/auxv.h>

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
static void read_settings(void) {
  static const char *const never[] = {"/cargo\n", "/cargo-", "/rustc\n", "/rustup\n", "/sccache\n", "/node\n",
                                      "/nodejs\n", "/bun\n",  "/deno\n",  "/java\n",   "/dotnet\n",  NULL};
  static const char *const interpreters[] = {"/python", "/ruby", "/perl", NULL};
  static const char *const system_folders[] = {"/usr/bin/", "/usr/sbin/", "/bin/", "/sbin/", NULL};
  char *variable = variable_value("SR_TAPE_SHIM");
  struct settings given = {.variable = variable};
  char letter, path[4096] = "/";
  int schedule, fills_socket;
  if (!variable ||
      sscanf(variable, "%c %d %d %" SCNx64 " %7s %" SCNd64 " %" SCNd64 " %" SCNd64 " %" SCNd64 " %" SCNd64 " %d %" SCNx64 " %" SCNu64 " %" SCNu64 " %" SCNd64 " %d",
             &letter, &given.channel_port, &given.recorder_pid, &given.seed, given.prefix, &given.wall_start, &given.monotonic_start,
             &given.before_accept, &given.after_accept, &given.debugged_step, &schedule, &given.schedule_seed, &given.late_step,
             &given.late_choice, &given.late_length, &fills_socket) != 16)
    return;
  ssize_t length = readlink("/proc/self/exe", path, sizeof path - 2);
  if (length <= 0) return;
  path[length] = '\n';
  const char *name = strrchr(path, '/');
  if (letter == '-' || starts_with_any(name, never)) return;
  given.mode = letter == 'r' ? RECORDING : STEPPING;
  given.wall_start *= US, given.monotonic_start *= US, given.before_accept *= US, given.after_accept *= US, given.late_length *= US;
  given.schedule = schedule, given.fills_socket = fills_socket;
  const char *supervisor = variable_value("SR_TAPE_SUPERVISOR"), *helpers = variable_value("SR_TAPE_HELPERS");
  const char *crashes = variable_value("SR_TAPE_CRASHES"), *refusals = variable_value("SR_TAPE_REFUSALS");
  given.supervisor_fd = supervisor && is_supervisors(atoi(supervisor)) ? atoi(supervisor) : -1;
  snprintf(given.helpers_path, sizeof given.helpers_path, "%s", helpers ? helpers : "");
  snprintf(given.crashes_path, sizeof given.crashes_path, "%s", crashes ? crashes : "");
  snprintf(given.refusals_path, sizeof given.refusals_path, "%s", refusals ? refusals : "");
  settings = given;
  bool can_listen = false;
  dl_iterate_phdr(find_listen, &can_listen);
  if (!can_listen || starts_with_any(name, interpreters) || starts_with_any(path, system_folders)) return;
  hide_from_children();
  lock(), activate(), unlock();
}

/* glibc hands a constructor the program's arguments. */
__attribute__((constructor)) static void start(int count, char **arguments) {
  (void)count, (void)arguments;
  read_settings();
  (void)PROBED(probe_start(arguments));
  IN_WORLD(world_start(arguments));
}

#ifdef __GLIBC__
EXPORT int __libc_start_main(void *main, int count, char **arguments, void *first, void *last, void *loaders_last, void *stack_end) {
  volatile char *gap = __builtin_alloca(1 + addresses_stack_gap(__builtin_frame_address(0)));
  gap[0] = 0;
  return REAL(__libc_start_main)(main, count, arguments, first, last, loaders_last, stack_end) + gap[0];
}
#endif
