/*
 * What was at each path before live play changed it. A server that takes over from live play finds that in place of the
 * user's file, although the live server runs on beside it. builds/files/originals.ts reads the same list.
 */
#include "supervisor.h"

const char *originals_folder;
int64_t originals_offset;
table content_paths;

/* Each entry is a path and its copy, which is empty if nothing was there; or a folder with a last "/", and its time. Both end with a NUL. */
static FILE *list;

void originals_open(void) {
  static char buffer[2 * LONG_PATH];
  char path[LONG_PATH];
  if (!originals_folder) return;
  snprintf(path, sizeof path, "%s/list", originals_folder);
  if (!(list = fopen(path, settings.is_private ? "re" : "ae"))) return;
  /* An entry goes out in one write, since the live servers of a recorder share the list. */
  setvbuf(list, buffer, _IOFBF, sizeof buffer);
  if (settings.is_private) fseeko(list, originals_offset, SEEK_SET);
}

void keep_original_time(const struct place *folder) {
  if (list && !settings.is_private) fprintf(list, "%s/%c%s%c", folder->path, 0, text_of_time(folder->status.st_mtim), 0), fflush(list);
}

const char *keep_original(const struct place *place) {
  static table kept;
  static int count;
  static char copy[LONG_PATH];
  mode_t mode = place->status.st_mode;
  copy[0] = 0;
  if (settings.is_private || !table_add(&kept, place->path)) return copy;
  if (place->exists) {
    bool can_be_kept = S_ISREG(mode) ? place->status.st_size <= settings.kept_bytes_max : S_ISDIR(mode) || S_ISLNK(mode);
    if (!can_be_kept) return copy;
    snprintf(copy, sizeof copy, "%s/kept-%d-%d", list ? originals_folder : settings.folder, getpid(), ++count);
    if (copy_entry(place, copy, true) != 0) return "";
  }
  if (list) fprintf(list, "%s%c%s%c", place->path, 0, copy, 0), fflush(list);
  return S_ISREG(mode) ? copy : "";
}

/* What the run has put there itself, or has from its tape, stays. */
static void take_original(const char *path, const char *copy) {
  static struct place place;
  if (table_get(&content_paths, path) || table_covers(&hidden_paths, path)) return;
  table_add(&hidden_paths, path);
  place = (struct place){.exists = true};
  snprintf(place.path, sizeof place.path, "%s", path);
  snprintf(place.real, sizeof place.real, "%s", copy);
  if (lstat(copy, &place.status) != 0 || is_behind_private_link(path)) return;
  show_folder_time(&place);
  /* Its folder may be a private one, whose time must stay. */
  char folder[LONG_PATH];
  struct stat before;
  private_path(path, folder);
  *strrchr(folder, '/') = 0;
  bool has_folder = lstat(folder, &before) == 0;
  prepare_to_change(&place, true);
  if (has_folder) utimensat(AT_FDCWD, folder, (struct timespec[]){before.st_atim, before.st_mtim}, 0);
}

void take_originals(void) {
  static char *path, *copy;
  static size_t path_room, copy_room;
  while (settings.is_private && list) {
    ssize_t length = getdelim(&path, &path_room, 0, list), more = length > 0 ? getdelim(&copy, &copy_room, 0, list) : 0;
    /* The end of the list, or an entry that is still being written. */
    if (more <= 0 || copy[more - 1] != 0) return (void)fseeko(list, originals_offset, SEEK_SET);
    originals_offset += length + more;
    if (path[length - 2] == '/') path[length - 2] = 0, date_folder(path, time_of_text(copy));
    else take_original(path, copy);
  }
}
