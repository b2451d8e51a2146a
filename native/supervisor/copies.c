/* Changes to files, made in the private folder. The user's own are only ever read here. */
#include "supervisor.h"
#include <sys/sendfile.h>

static long make_folders_above(char *copy) {
  for (char *slash = copy + strlen(settings.copies); (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = 0;
    if (mkdir(copy, 0700) != 0 && errno != EEXIST) return *slash = '/', -errno;
  }
  return 0;
}

/* What would fail for real fails here too. A folder that holds the tape's saves could be written when they were made. */
static long prepare_folder_of(struct place *place) {
  struct place folder;
  if (place->error) return place->error;
  if (!place->path[0]) return -EBUSY;
  find_folder_of(place, &folder);
  char copy[LONG_PATH];
  private_path(folder.path, copy);
  if ((!folder.path[0] || access(copy, F_OK) != 0) && access(folder.real, W_OK) != 0) return -errno;
  touch_folder(folder.path);
  private_path(place->path, copy);
  return make_folders_above(copy);
}

static void become_private(struct place *place) {
  private_path(place->path, place->real);
  place->is_direct &= place->is_private;
  place->is_private = true;
}

long prepare_to_create(struct place *place) {
  long result = place->exists ? -EEXIST : prepare_folder_of(place);
  if (result == 0) become_private(place);
  return result;
}

static long copy_bytes(const char *from, const char *to, mode_t mode) {
  int source = open(from, O_RDONLY | O_CLOEXEC), copy = source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  long count = copy;
  /* The first shares the blocks, where the file system can. */
  if (copy >= 0) while ((count = copy_file_range(source, NULL, copy, NULL, INT_MAX, 0)) > 0) continue;
  if (copy >= 0 && count < 0) while ((count = sendfile(copy, source, NULL, INT_MAX)) > 0) continue;
  count = checked(count);
  if (count < 0 && copy >= 0) unlink(to);
  close(source), close(copy);
  return count;
}

static long make_copy(const struct place *place, const char *copy, bool keeps_bytes) {
  char target[PATH_MAX] = "";
  mode_t mode = place->status.st_mode;
  if (S_ISDIR(mode)) return mkdir(copy, mode | 0700) == 0 || errno == EEXIST ? 0 : -errno;
  if (S_ISLNK(mode)) return readlink(place->real, target, sizeof target - 1) < 0 ? -errno : checked(symlink(target, copy));
  /* We own the copy, so what we may do with the file must hold for its owner. */
  if (access(place->real, W_OK) == 0) mode |= S_IWUSR;
  return S_ISREG(mode) && keeps_bytes ? copy_bytes(place->real, copy, mode) : checked(mknod(copy, mode, 0));
}

long copy_entry(const struct place *place, const char *copy, bool keeps_bytes) {
  long result = make_copy(place, copy, keeps_bytes);
  if (result == 0) utimensat(AT_FDCWD, copy, (struct timespec[]){place->status.st_atim, place->status.st_mtim}, AT_SYMLINK_NOFOLLOW);
  return result;
}

bool is_behind_private_link(const char *path) {
  char copy[LONG_PATH];
  struct stat status;
  private_path(path, copy);
  for (char *slash; (slash = strrchr(copy + strlen(settings.copies), '/'));) {
    *slash = 0;
    if (lstat(copy, &status) == 0 && S_ISLNK(status.st_mode)) return true;
  }
  return false;
}

long prepare_to_change(struct place *place, bool keeps_bytes) {
  char copy[LONG_PATH];
  if (!place->exists) return place->error ? place->error : -ENOENT;
  if (place->is_private) return 0;
  private_path(place->path, copy);
  long result = make_folders_above(copy);
  if (result == 0) result = copy_entry(place, copy, keeps_bytes);
  if (result == 0) become_private(place);
  return result;
}

static long copy_tree(struct place *place) {
  if (place->is_private) return 0;
  struct listing listing = S_ISDIR(place->status.st_mode) ? list_folder(place) : (struct listing){0};
  struct place *inner = allocated(malloc(sizeof *inner));
  long result = prepare_to_change(place, true);
  for (size_t index = 0; result == 0 && index < listing.count; index++) {
    place_at(inner, place->path, listing.entries[index].name);
    result = copy_tree(inner);
  }
  if (listing.count > 0) date_copy(place->path, place->status.st_mtim);
  free(inner);
  free_listing(listing);
  return result;
}

static long check_removable(const struct place *place, bool as_folder) {
  if (!S_ISDIR(place->status.st_mode)) return as_folder ? -ENOTDIR : 0;
  if (!as_folder) return -EISDIR;
  struct listing listing = list_folder(place);
  free_listing(listing);
  return listing.count == 0 ? 0 : -ENOTEMPTY;
}

long remove_place(struct place *place, bool is_folder) {
  long result = place->exists ? check_removable(place, is_folder) : place->error ? place->error : -ENOENT;
  if (result == 0) result = prepare_folder_of(place);
  if (result != 0) return result;
  become_private(place);
  if (remove(place->real) != 0 && errno != ENOENT) return -errno;
  table_add(&hidden_paths, place->path);
  return 0;
}

long rename_place(struct place *from, struct place *to, unsigned flags) {
  if (from->error || to->error) return from->error ? from->error : to->error;
  if (!from->exists || (flags & EXCHANGE && !to->exists)) return -ENOENT;
  if (flags & NO_REPLACE && to->exists) return -EEXIST;
  if (strcmp(from->path, to->path) == 0) return 0;
  if (is_under(from->path, to->path)) return -EINVAL;
  if (is_under(to->path, from->path)) return flags & EXCHANGE ? -EINVAL : -ENOTEMPTY;
  long result = to->exists && !(flags & EXCHANGE) ? check_removable(to, S_ISDIR(from->status.st_mode)) : 0;
  if (result == 0) result = prepare_folder_of(from);
  if (result == 0) result = prepare_folder_of(to);
  if (result == 0) result = copy_tree(from);
  if (result == 0 && flags & EXCHANGE) result = copy_tree(to);
  if (result != 0) return result;
  become_private(to);
  result = checked(syscall(SYS_renameat2, AT_FDCWD, from->real, AT_FDCWD, to->real, flags));
  if (result == 0) table_add(&hidden_paths, from->path), table_add(&hidden_paths, to->path);
  return result;
}
