/* What each call does to a file, and its answer where writes are private. */
#include "supervisor.h"
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

static struct place place, other;
static char given[PATH_MAX];

/* The arguments after the path, or after the descriptor. */
static const uint64_t *rest_of(const struct request *request) {
  return request->arguments + 1 + (request->call->path == NONE ? request->call->at : request->call->path);
}

static long missing(const struct place *which) { return which->error ? which->error : -ENOENT; }

static mode_t new_mode(const struct request *request, mode_t mode) { return mode & ~umask_of(request->caller->thread); }

static long leave_to_kernel(const struct request *request) {
  if (place.is_direct) return PROCEED;
  if (!place.exists && !place.is_exempt) return missing(&place);
  return given[0] ? repeat_with(request, request->call->path, place.real, strlen(place.real) + 1, false) : 0;
}

static bool is_nameless_file(int flags) { return (flags & O_TMPFILE) == O_TMPFILE; }
static bool is_exclusive(int flags) { return flags & O_CREAT && flags & O_EXCL; }
static bool changes_bytes(int flags) { return !(flags & O_PATH) && ((flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC); }

static int uses_of_open(int flags) {
  if (flags & (O_PATH | O_DIRECTORY) || (place.exists && (is_exclusive(flags) || !S_ISREG(place.status.st_mode)))) return SEES;
  if (flags & O_TRUNC && !is_exclusive(flags)) return WRITES | REPLACES | (flags & O_CREAT ? 0 : SEES);
  int reads = (flags & O_ACCMODE) != O_WRONLY ? READS : SEES;
  return reads | (changes_bytes(flags) || flags & O_CREAT ? WRITES : 0);
}

static long answer_open(const struct request *request, int flags, mode_t mode) {
  mode_t type = place.status.st_mode;
  long result = 0;
  if (place.exists && is_exclusive(flags)) return -EEXIST;
  /* To open a pipe can block, so the caller does that itself. */
  if (place.is_exempt || (place.exists && !S_ISREG(type) && !S_ISDIR(type))) return leave_to_kernel(request);
  if (!place.exists) result = flags & O_CREAT ? prepare_to_create(&place) : missing(&place);
  else if (!changes_bytes(flags)) result = place.is_direct ? PROCEED : 0;
  else if (S_ISDIR(type) != is_nameless_file(flags)) result = S_ISDIR(type) ? -EISDIR : -ENOTDIR;
  else if ((result = checked(access(place.real, W_OK))) == 0) result = prepare_to_change(&place, !(flags & O_TRUNC));
  if (result != 0) return result;
  /* A descriptor made with O_PATH cannot be handed over. */
  int fd = open(place.real, (flags & ~O_PATH) | O_CLOEXEC, new_mode(request, mode));
  return fd < 0 ? -errno : reply_with_descriptor(request, fd, flags & O_CLOEXEC);
}

static long answer_look(const struct request *request) {
  static _Alignas(8) char result[PATH_MAX];
  enum { STATX_BYTES = 256, STATX_MTIME_AT = 112 };
  const uint64_t *rest = rest_of(request);
  pid_t thread = request->caller->thread;
  long size;
  enum action action = request->call->action;
  if (place.is_direct && !(place.is_dated && (action == STAT || action == STATX))) return PROCEED;
  if (!place.exists) return missing(&place);
  switch (action) {
  case STAT: return write_memory(thread, rest[0], &place.status, sizeof place.status);
  case ACCESS: return checked(access(place.real, rest[0]));
  case STATX:
    size = checked(syscall(SYS_statx, AT_FDCWD, place.real, AT_SYMLINK_NOFOLLOW, rest[1], result));
    memcpy(result + STATX_MTIME_AT, (int64_t[]){place.status.st_mtim.tv_sec, place.status.st_mtim.tv_nsec}, 2 * sizeof(int64_t));
    return size < 0 ? size : write_memory(thread, rest[2], result, STATX_BYTES);
  case READLINK:
    size = checked(readlink(place.real, result, (uint32_t)rest[1] < sizeof result ? (uint32_t)rest[1] : sizeof result));
    return size > 0 && write_memory(thread, rest[0], result, size) < 0 ? -EFAULT : size;
  default: return leave_to_kernel(request);
  }
}

static long answer_change(const struct request *request) {
  const uint64_t *rest = rest_of(request);
  enum action action = request->call->action;
  struct timespec times[2];
  if (place.is_exempt || (place.is_private && place.is_direct)) return leave_to_kernel(request);
  /* A descriptor's file may have been removed since. The user's folders have no private mode or time. */
  if (place.exists ? S_ISDIR(place.status.st_mode) && !place.is_private : !given[0]) return action == TRUNCATE ? -EISDIR : 0;
  long result = prepare_to_change(&place, true);
  if (result != 0) return result;
  switch (action) {
  case CHMOD: return checked(fchmodat(AT_FDCWD, place.real, rest[0], S_ISLNK(place.status.st_mode) ? AT_SYMLINK_NOFOLLOW : 0));
  case CHOWN: return checked(lchown(place.real, rest[0], rest[1]));
  case TRUNCATE: return checked(truncate(place.real, rest[0]));
  case SET_TIMES:
    if (rest[0] && read_memory(request->caller->thread, rest[0], times, sizeof times) != sizeof times) return -EFAULT;
    return checked(utimensat(AT_FDCWD, place.real, rest[0] ? times : NULL, AT_SYMLINK_NOFOLLOW));
  default: return leave_to_kernel(request);
  }
}

static long answer_creation(const struct request *request) {
  const uint64_t *rest = rest_of(request);
  char target[PATH_MAX];
  long result = prepare_to_create(&place);
  if (result != 0) return result;
  if (request->call->action == MKDIR) return checked(mkdir(place.real, new_mode(request, rest[0])));
  if (request->call->action == MKNOD) return checked(mknod(place.real, new_mode(request, rest[0]), rest[1]));
  result = read_path(request->caller->thread, request->arguments[0], target);
  return result < 0 ? result : checked(symlink(target, place.real));
}

/* A socket's path must be short, so it goes through a descriptor of ours. */
static long answer_socket(const struct request *request) {
  static table folders;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  bool binds = request->call->action == BIND;
  if (place.is_exempt || (!binds && place.is_direct)) return PROCEED;
  long result = binds ? prepare_to_create(&place) : place.exists ? 0 : missing(&place);
  if (result != 0) return result == -EEXIST ? -EADDRINUSE : result;
  char *name = strrchr(place.real, '/');
  *name++ = 0;
  if (!table_get(&folders, place.real)) table_put(&folders, place.real, (void *)(intptr_t)open(place.real, O_PATH | O_CLOEXEC));
  int fd = (intptr_t)table_get(&folders, place.real);
  size_t length = snprintf(address.sun_path, sizeof address.sun_path, "/proc/%d/fd/%d/%s", getpid(), fd, name);
  return length < sizeof address.sun_path ? repeat_with(request, 1, &address, sizeof address, true) : -ENAMETOOLONG;
}

static long answer_link(void) {
  /* A file with no name yet is reached through /proc. */
  bool is_nameless = place.is_exempt && S_ISLNK(place.status.st_mode);
  long result = is_nameless ? 0 : place.is_exempt ? -EXDEV : prepare_to_change(&place, true);
  if (result == 0) result = prepare_to_create(&other);
  return result != 0 ? result : checked(linkat(AT_FDCWD, place.real, AT_FDCWD, other.real, is_nameless ? AT_SYMLINK_FOLLOW : 0));
}

static long answer_pair(const struct request *request) {
  const struct caller *caller = request->caller;
  const uint64_t *rest = rest_of(request);
  bool has_folders = request->call->at != NONE, renames = request->call->action == RENAME;
  unsigned flags = request->call->number == SYS_renameat2 ? rest[2] : 0;
  char path[PATH_MAX];
  long result = read_path(caller->thread, rest[has_folders], path);
  if (result < 0 || !path[0]) return result < 0 ? result : -ENOENT;
  find_place(&other, caller->thread, has_folders ? (int)rest[0] : AT_FDCWD, path, false);
  bool replaces = renames && !flags && place.exists && !S_ISDIR(place.status.st_mode);
  journal_use(caller, &place, renames ? READS | WRITES : READS);
  journal_use(caller, &other, WRITES | (replaces ? REPLACES : other.exists ? READS : place.exists ? SEES | REPLACES : SEES));
  if (renames && place.exists && S_ISDIR(place.status.st_mode)) journal_replace(&other, flags & EXCHANGE ? &place : NULL);
  if (!settings.is_private) return PROCEED;
  if (other.is_exempt) return place.is_exempt && place.is_direct && other.is_direct ? PROCEED : -EXDEV;
  return !renames ? answer_link() : place.is_exempt ? -EXDEV : rename_place(&place, &other, flags);
}

/* Puts the call's path in `given`. PROCEED if it is about no file. */
static long read_given(const struct request *request, int flags) {
  const struct call *call = request->call;
  pid_t thread = request->caller->thread;
  uint64_t address = call->path == NONE ? 0 : request->arguments[call->path];
  given[0] = 0;
  if (call->action == BIND || call->action == CONNECT) {
    struct sockaddr_un socket = {0};
    char own[32];
    uint32_t size = request->arguments[2];
    long result = read_memory(thread, address, &socket, size < sizeof socket ? size : sizeof socket);
    snprintf(given, sizeof given, "%.*s", (int)sizeof socket.sun_path, socket.sun_family == AF_UNIX ? socket.sun_path : "");
    bool is_repeated = strncmp(given, own, snprintf(own, sizeof own, "/proc/%d/fd/", getpid())) == 0;
    return result < 0 || !given[0] || is_repeated ? PROCEED : 0;
  }
  if (address == 0) return call->at == NONE || call->action < LIST ? PROCEED : 0;
  long result = read_path(thread, address, given);
  /* The memory of some programs cannot be read. They may look, and not write. */
  bool only_looks = call->action == OPEN ? !changes_bytes(rest_of(request)[0]) && !(rest_of(request)[0] & O_CREAT)
                                         : call->action >= STAT && call->action < CHMOD;
  if (result < 0) return only_looks || !settings.is_private ? PROCEED : result;
  return given[0] || flags & AT_EMPTY_PATH ? 0 : PROCEED;
}

static long answer_opening(const struct request *request, int at) {
  enum action action = request->call->action;
  const uint64_t *rest = rest_of(request);
  uint64_t how[2] = {rest[0], rest[1]};
  if (action == CREAT) how[0] = O_WRONLY | O_CREAT | O_TRUNC, how[1] = rest[0];
  if (action == OPEN_HOW && read_memory(request->caller->thread, rest[0], how, sizeof how) != sizeof how) return -EFAULT;
  int flags = how[0];
  forget_closed_listings(request->caller);
  find_place(&place, request->caller->thread, at, given, !(flags & O_NOFOLLOW) && !is_exclusive(flags));
  journal_use(request->caller, &place, uses_of_open(flags));
  return settings.is_private ? answer_open(request, flags, how[1]) : PROCEED;
}

long answer(const struct request *request) {
  const struct call *call = request->call;
  const struct caller *caller = request->caller;
  enum action action = call->action;
  int at = call->at == NONE ? AT_FDCWD : (int)request->arguments[call->at];
  int flags = call->flags == NONE ? 0 : request->arguments[call->flags];
  if (action == SEEK) forget_listing(caller, at);
  if (action == SEEK || caller->is_builder) return PROCEED;
  long result = read_given(request, flags);
  if (result != 0) return result;
  if (action <= CREAT) return answer_opening(request, at);
  bool follows = action == LINK ? flags & AT_SYMLINK_FOLLOW : call->follows && !(flags & AT_SYMLINK_NOFOLLOW);
  find_place(&place, caller->thread, at, given, follows);
  /* A lock on the user's own file would be shared with other runs, and with live play. */
  if (action == LOCK) return settings.is_private && place.exists && !place.is_exempt && !(place.is_private && place.is_direct) ? 0 : PROCEED;
  if (action == RENAME || action == LINK) return answer_pair(request);
  if (action == LIST && !place.exists && !place.is_direct) return -ENOENT;
  if (action == LIST) return place.is_exempt || !place.exists || !S_ISDIR(place.status.st_mode) ? PROCEED : answer_listing(request, &place);
  bool creates = action >= MKDIR && action <= BIND, removes = action == UNLINK || action == RMDIR;
  int uses = action == TRUNCATE ? READS | WRITES : action < CHMOD ? SEES : SEES | WRITES;
  if (action == MKDIR) uses = place.exists ? SEES : SEES | MAKES_FOLDER;
  if (action != EXEC && action != CONNECT) journal_use(caller, &place, uses);
  if (!settings.is_private) return PROCEED;
  if (action == BIND || action == CONNECT) return answer_socket(request);
  if (action < CHMOD) return answer_look(request);
  if (!creates && !removes) return answer_change(request);
  if (place.is_exempt) return leave_to_kernel(request);
  return creates ? answer_creation(request) : remove_place(&place, action == RMDIR || flags & AT_REMOVEDIR);
}
