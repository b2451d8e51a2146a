/* Follows a path as the server sees it: a private copy where there is one, else the user's file, unless that is hidden. */
#include "supervisor.h"

enum { LINKS_MAX = 40 };

/* Of the user's files: those that the run has removed or replaced, and those that it may really write. */
table hidden_paths, exempt_paths;

static bool is_exempt(const char *path) {
  bool is_device = is_under("/dev", path) && !is_under("/dev/shm", path);
  return is_device || is_under("/proc", path) || is_under("/sys", path) || table_covers(&exempt_paths, path);
}

void private_path(const char *path, char copy[LONG_PATH]) { snprintf(copy, LONG_PATH, "%s%s", settings.copies, path); }

/* A folder that is in both places is the user's, with the private entries added. The root's path is empty. */
static void look(struct place *place) {
  struct stat copy;
  const char *own = place->path[0] ? place->path : "/";
  place->is_exempt = is_exempt(own);
  bool is_hidden = !place->is_exempt && table_covers(&hidden_paths, own);
  place->exists = !is_hidden && lstat(own, &place->status) == 0;
  place->error = place->exists || is_hidden || errno == ENOENT || errno == ENOTDIR ? 0 : -errno;
  private_path(place->path, place->real);
  place->is_private = settings.is_private && !place->is_exempt && lstat(place->real, &copy) == 0 &&
                      !(S_ISDIR(copy.st_mode) && place->exists && S_ISDIR(place->status.st_mode));
  if (place->is_private) place->status = copy, place->exists = true, place->error = 0;
  else strcpy(place->real, own);
  place->is_direct &= !place->is_private && !is_hidden;
}

static bool append(char path[PATH_MAX], const char *name) {
  size_t length = strlen(path);
  return snprintf(path + length, PATH_MAX - length, "/%s", name) < (int)(PATH_MAX - length);
}

void place_at(struct place *place, const char *folder, const char *name) {
  snprintf(place->path, PATH_MAX, "%s", folder);
  bool fits = !name || append(place->path, name);
  strcpy(place->named, place->path);
  place->link[0] = 0;
  place->is_direct = false;
  look(place);
  if (!fits) place->exists = false, place->error = -ENAMETOOLONG;
  show_folder_time(place);
}

void find_folder_of(const struct place *place, struct place *folder) {
  char path[PATH_MAX];
  *strrchr(strcpy(path, place->path), '/') = 0;
  place_at(folder, path, NULL);
}

/* Goes down or up by one name. */
static void step_to(struct place *place, const char *name, pid_t thread) {
  char *last = strrchr(place->path, '/'), own[16];
  snprintf(own, sizeof own, "%d", thread);
  bool is_self = strcmp(place->path, "/proc") == 0 && (strcmp(name, "self") == 0 || strcmp(name, "thread-self") == 0);
  if (strcmp(name, "..") == 0) *(last ? last : place->path) = 0;
  else if (strcmp(name, ".") != 0 && !append(place->path, is_self ? own : name)) place->error = -ENAMETOOLONG;
  /* The kernel names a private folder, as in getcwd, by where it really is. */
  if (strcmp(place->path, settings.copies) == 0) place->path[0] = 0, place->is_direct = false;
}

/* A link in /proc to a pipe, or to a file with no name, leads nowhere that a path could. */
static bool is_nameless(const char *link, const char *target) {
  struct stat status;
  return is_under("/proc", link) && ((target[0] != '/' && strchr(target, ':')) || (stat(link, &status) == 0 && status.st_nlink == 0));
}

static void walk(struct place *place, pid_t thread, char rest[2 * LONG_PATH], bool follows) {
  char target[LONG_PATH], *next = rest;
  look(place);
  for (int links = 0; *(next += strspn(next, "/"));) {
    char *name = strsep(&next, "/");
    bool must_be_folder = next != NULL;
    next = next ? next : name + strlen(name);
    if (!place->error && !place->exists) place->error = -ENOENT;
    if (!place->error && !S_ISDIR(place->status.st_mode)) place->error = -ENOTDIR;
    step_to(place, name, thread);
    /* The rest of the path still says what was asked for. */
    if (place->error) place->exists = false;
    else look(place);
    if (!place->exists) continue;
    if (!S_ISLNK(place->status.st_mode) || !(follows || must_be_folder)) {
      if (must_be_folder && !S_ISDIR(place->status.st_mode)) place->error = -ENOTDIR, place->exists = false;
      continue;
    }
    ssize_t length = readlink(place->real, target, PATH_MAX);
    target[length < 0 ? 0 : length] = 0;
    if (length <= 0 || is_nameless(place->real, target)) return;
    if (++links > LINKS_MAX || length + strlen(next) + 2 > sizeof target) return place->error = -ELOOP, (void)(place->exists = false);
    if (!place->link[0] && !place->is_exempt && target[0] != '/' && !strstr(target, "..")) strcpy(place->link, place->path);
    if (must_be_folder) strcat(strcat(target, "/"), next);
    *(target[0] == '/' ? place->path : strrchr(place->path, '/')) = 0;
    next = strcpy(rest, target);
    look(place);
  }
}

/* With an empty path, it is the descriptor's own file. */
void find_place(struct place *place, pid_t thread, int at, const char *given, bool follows) {
  static char base[LONG_PATH], whole[2 * LONG_PATH];
  *place = (struct place){.is_direct = true};
  base[0] = 0;
  if (given[0] != '/') place->error = path_of_descriptor(thread, at, base);
  if (place->error) return;
  if (!given[0] && at != AT_FDCWD) snprintf(whole, sizeof whole, "/proc/%d/fd/%d", thread, at);
  else snprintf(whole, sizeof whole, "%s/%s", base, given);
  const char *seen_base = is_under(settings.copies, base) ? base + strlen(settings.copies) : base;
  bool needs_base = given[0] != '/' && strcmp(seen_base, settings.start) != 0;
  snprintf(place->named, LONG_PATH, "%.*s%s%.*s", PATH_MAX - 1, needs_base ? seen_base : "", needs_base ? "/" : "", PATH_MAX - 1, given);
  walk(place, thread, whole, follows || !given[0]);
  if (place->exists && strcmp(given[0] ? given : base, place->real) == 0) place->is_direct = true;
  show_folder_time(place);
}
