/* A folder's entries, in the tape's order or in one that the run's entropy gives. */
#include "supervisor.h"
#include <stddef.h>

/* A listing that the server is reading. It takes several calls. */
static struct reading {
  struct reading *next;
  pid_t process, finished_by;
  int fd;
  char descriptor_path[LONG_PATH];
  struct listing listing;
  size_t given;
} *readings;

/* By path: its place in the tape's order, from 1. */
static table ranks;

static void join(char path[LONG_PATH], const char *folder, const char *name) { snprintf(path, LONG_PATH, "%s/%s", folder, name); }

void add_to_order(const char *folder, const char *name) {
  static uintptr_t count;
  char path[LONG_PATH];
  join(path, folder, name);
  table_put(&ranks, path, (void *)++count);
}

static void add_entry(struct listing *listing, const char *name, uint64_t inode, unsigned char type) {
  if ((listing->count & (listing->count + 1)) == 0)
    listing->entries = allocated(realloc(listing->entries, 2 * (listing->count + 1) * sizeof *listing->entries));
  listing->entries[listing->count++] = (struct listed){allocated(strdup(name)), inode, 0, type};
}

/* Of the user's folder, it takes what is neither hidden nor in `copies`. */
static void add_entries(struct listing *listing, const char *real, const char *copies) {
  char path[LONG_PATH];
  struct stat status;
  DIR *folder = opendir(real[0] ? real : "/");
  for (struct dirent *entry; folder && (entry = readdir(folder));) {
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
    if (copies && (join(path, real, entry->d_name), table_get(&hidden_paths, path))) continue;
    if (copies && (join(path, copies, entry->d_name), lstat(path, &status) == 0)) continue;
    add_entry(listing, entry->d_name, entry->d_ino, entry->d_type);
  }
  if (folder) closedir(folder);
}

struct listing list_folder(const struct place *folder) {
  struct listing listing = {0};
  char copies[LONG_PATH];
  private_path(folder->path, copies);
  if (!folder->is_private) add_entries(&listing, folder->path, settings.is_private ? copies : NULL);
  if (settings.is_private) add_entries(&listing, copies, NULL);
  return listing;
}

void free_listing(struct listing listing) {
  for (size_t index = 0; index < listing.count; index++) free(listing.entries[index].name);
  free(listing.entries);
}

static int by_rank(const void *left, const void *right) {
  uint64_t first = ((const struct listed *)left)->rank, second = ((const struct listed *)right)->rank;
  return (first > second) - (first < second);
}

/* With no seed, names that the tape lacks come last, as the file system has them. */
static void put_in_order(struct listing listing, const char *folder, uint64_t seed) {
  char path[LONG_PATH];
  for (size_t index = 0; index < listing.count; index++) {
    struct listed *entry = &listing.entries[index];
    join(path, folder, entry->name);
    uint64_t recorded = (uintptr_t)table_get(&ranks, path);
    entry->rank = seed ? mix_text(seed, entry->name) : recorded ? recorded : UINT32_MAX + (uint64_t)index;
  }
  if (listing.count > 0) qsort(listing.entries, listing.count, sizeof *listing.entries, by_rank);
}

static void forget(struct reading **link) {
  struct reading *reading = *link;
  *link = reading->next;
  free_listing(reading->listing);
  free(reading);
}

static struct reading **link_to(const struct caller *caller, int fd) {
  struct reading **link = &readings;
  while (*link && ((*link)->process != caller->process || (*link)->fd != fd)) link = &(*link)->next;
  return link;
}

void forget_listing(const struct caller *caller, int fd) {
  struct reading **link = link_to(caller, fd);
  if (*link) forget(link);
}

static bool is_open(const struct reading *reading) {
  char path[LONG_PATH];
  return path_of_descriptor(reading->process, reading->fd, path) == 0 && strcmp(path, reading->descriptor_path) == 0;
}

/* We do not see a close. But a descriptor's number is not used again without an open, which we see first. */
void forget_closed_listings(const struct caller *caller) {
  for (struct reading **link = &readings; *link;) {
    if ((*link)->finished_by == caller->thread || !is_open(*link)) forget(link);
    else link = &(*link)->next;
  }
}

/* Our answers never move it, so it is where the last seekdir put it. */
static size_t position_of(const struct caller *caller, int fd) {
  char path[64], text[32] = "";
  snprintf(path, sizeof path, "/proc/%d/fdinfo/%d", caller->thread, fd);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  bool is_known = read(file, text, sizeof text - 1) > 0;
  close(file);
  return is_known ? strtoull(text + strlen("pos:"), NULL, 10) : 0;
}

static struct reading *begin_reading(const struct caller *caller, int fd, const struct place *folder, uint64_t seed) {
  struct reading *reading = allocated(calloc(1, sizeof *reading));
  forget_listing(caller, fd);
  reading->process = caller->process, reading->fd = fd, reading->next = readings;
  path_of_descriptor(caller->thread, fd, reading->descriptor_path);
  reading->listing = list_folder(folder), reading->given = position_of(caller, fd);
  put_in_order(reading->listing, folder->path, seed);
  journal_listing(caller, folder, reading->listing);
  add_entry(&reading->listing, ".", folder->status.st_ino, DT_DIR);
  add_entry(&reading->listing, "..", folder->status.st_ino, DT_DIR);
  return readings = reading;
}

long answer_listing(const struct request *request, const struct place *folder) {
  static _Alignas(8) char buffer[32768];
  const struct caller *caller = request->caller;
  int fd = request->arguments[0];
  size_t room = (uint32_t)request->arguments[2], filled = 0;
  /* With no buffer, it is the probe that gives this one listing a seed. */
  if (request->arguments[1] == 0) return begin_reading(caller, fd, folder, room), 0;
  struct reading *reading = *link_to(caller, fd);
  if (!reading || !is_open(reading) || (reading->finished_by && reading->finished_by != caller->thread))
    reading = begin_reading(caller, fd, folder, settings.order_seed);
  if (reading->given >= reading->listing.count) return reading->finished_by = caller->thread, 0;
  for (; reading->given < reading->listing.count; reading->given++) {
    const struct listed *entry = &reading->listing.entries[reading->given];
    size_t size = (offsetof(struct dirent, d_name) + strlen(entry->name) + 8) & ~(size_t)7;
    if (filled + size > room || filled + sizeof(struct dirent) > sizeof buffer) break;
    struct dirent *out = memset(buffer + filled, 0, size);
    out->d_ino = entry->inode, out->d_off = reading->given + 1, out->d_reclen = size, out->d_type = entry->type;
    strcpy(out->d_name, entry->name);
    filled += size;
  }
  if (filled == 0) return -EINVAL;
  return write_memory(caller->thread, request->arguments[1], buffer, filled) < 0 ? -EFAULT : (long)filled;
}
