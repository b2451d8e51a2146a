/* The times of change of the user's folders. A run finds those of its start, and they move when it changes an entry. */
#include "supervisor.h"
#include <inttypes.h>
#include <time.h>

enum { MILLION = 1000000 };

/* By path: the time that a private run is shown, and the one before this run's first change. */
static table shown_times, start_times;

static void put_time(table *into, const char *path, struct timespec time) {
  struct timespec *kept = table_get(into, path);
  if (!kept) table_put(into, path, kept = allocated(malloc(sizeof *kept)));
  *kept = time;
}

const char *text_of_time(struct timespec time) {
  static char text[48];
  snprintf(text, sizeof text, "%" PRId64 " %ld", time.tv_sec * (int64_t)MILLION + time.tv_nsec / 1000, time.tv_nsec % 1000);
  return text;
}

struct timespec time_of_text(const char *text) {
  char *rest;
  int64_t us = strtoll(text, &rest, 10), in_second = (us % MILLION + MILLION) % MILLION;
  return (struct timespec){(us - in_second) / MILLION, in_second * 1000 + strtoul(rest, NULL, 10) % 1000};
}

void date_copy(const char *path, struct timespec time) {
  char copy[LONG_PATH];
  private_path(path, copy);
  if (!is_behind_private_link(path)) utimensat(AT_FDCWD, copy, (struct timespec[]){time, time}, AT_SYMLINK_NOFOLLOW);
}

void date_folder(const char *path, struct timespec time) {
  if (!table_get(&shown_times, path)) put_time(&shown_times, path, time);
}

void touch_folder(const char *path) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  put_time(&shown_times, path, now);
}

void show_folder_time(struct place *place) {
  bool is_users_folder = place->exists && !place->is_private && S_ISDIR(place->status.st_mode);
  const struct timespec *time = is_users_folder ? table_get(&shown_times, place->path) : NULL;
  place->is_dated = time != NULL;
  if (time) place->status.st_mtim = *time;
}

void keep_folder_time(const struct place *entry) {
  static struct place folder;
  if (entry->error) return;
  find_folder_of(entry, &folder);
  if (!folder.exists || table_get(&start_times, folder.path)) return;
  put_time(&start_times, folder.path, folder.status.st_mtim);
  keep_original_time(&folder);
}

struct timespec start_time_of(const struct place *place) {
  const struct timespec *time = S_ISDIR(place->status.st_mode) ? table_get(&start_times, place->path) : NULL;
  return time ? *time : place->status.st_mtim;
}
