/* Notes each first use of a file, with what it was then. builds/supervisor/journal.ts reads it. */
#include "supervisor.h"
#include <inttypes.h>

static FILE *journal;
static table noted, replaced;

void journal_open(void) {
  char path[LONG_PATH];
  snprintf(path, sizeof path, "%s/journal", settings.folder);
  journal = fopen(path, "we");
}

static bool is_new(const struct caller *caller, const struct place *place, uint64_t what) {
  char key[LONG_PATH];
  snprintf(key, sizeof key, "%" PRIx64 " %s", mix_text(what, caller->program), place->path);
  return table_add(&noted, key);
}

static void begin_entry(const struct caller *caller, const struct place *place, int uses) {
  mode_t mode = place->status.st_mode;
  const char *absence = place->error ? "no-folder" : "absent";
  bool was_there = place->exists && !table_covers(&replaced, place->path);
  const char *kind = !was_there ? absence : S_ISREG(mode) ? "file" : S_ISDIR(mode) ? "folder" : S_ISLNK(mode) ? "link" : "other";
  fprintf(journal, "%d %s %" PRId64 " %s%c%s%c%s%c%s%c", uses, kind, (int64_t)place->status.st_size, text_of_time(start_time_of(place)), 0,
          caller->program, 0, place->path, 0, place->link[0] ? place->path : place->named, 0);
  char target[PATH_MAX] = "";
  if (place->exists && S_ISLNK(mode) && readlink(place->real, target, sizeof target - 1) > 0) fputs(target, journal);
}

static void end_entry(void) {
  fputc(0, journal);
  fflush(journal);
}

/* A folder that is renamed takes all its files along. */
static void use_entries(const struct caller *caller, const struct place *folder, int uses) {
  struct listing listing = list_folder(folder);
  struct place *inner = allocated(malloc(sizeof *inner));
  journal_listing(caller, folder, listing);
  for (size_t index = 0; index < listing.count; index++) {
    place_at(inner, folder->path, listing.entries[index].name);
    journal_use(caller, inner, uses);
  }
  free(inner);
  free_listing(listing);
}

static bool is_empty(const struct place *folder) {
  struct listing listing = list_folder(folder);
  free_listing(listing);
  return listing.count == 0;
}

static void use_link(const struct caller *caller, const char *path) {
  struct place *link = allocated(malloc(sizeof *link));
  place_at(link, path, NULL);
  journal_use(caller, link, SEES);
  free(link);
}

void journal_use(const struct caller *caller, const struct place *place, int uses) {
  if (place->link[0]) use_link(caller, place->link);
  if (!journal || place->is_exempt || !place->path[0] || (place->error && place->error != -ENOENT)) return;
  /* What the run has put there itself is nothing that went into it. */
  if (table_covers(&replaced, place->path)) return;
  bool is_folder = place->exists && S_ISDIR(place->status.st_mode), moves_folder = is_folder && uses & READS && uses & WRITES;
  if (uses & (WRITES | MAKES_FOLDER)) keep_folder_time(place);
  const char *kept = uses & (WRITES | MAKES_FOLDER) && !is_folder ? keep_original(place) : "";
  if (is_new(caller, place, uses)) begin_entry(caller, place, uses), fputs(kept, journal), end_entry();
  if (moves_folder) use_entries(caller, place, uses);
  else if (uses & REPLACES && !is_folder && !place->error) table_add(&replaced, place->path);
  /* A folder's original stands for all in it, so that must have been kept first. */
  if (is_folder && uses & WRITES && !settings.is_private && (moves_folder || is_empty(place))) keep_original(place);
}

void journal_replace(const struct place *target, const struct place *exchanged) {
  if (!target->exists || !S_ISDIR(target->status.st_mode) || !(exchanged || is_empty(target))) return;
  table_add(&replaced, target->path);
  if (exchanged) table_add(&replaced, exchanged->path);
}

/* What a rename has brought is listed for its order, in a folder that is noted as absent. */
void journal_listing(const struct caller *caller, const struct place *folder, struct listing listing) {
  uint64_t digest = 0;
  for (size_t index = 0; index < listing.count; index++) digest += mix_text(0, listing.entries[index].name);
  if (!journal || !is_new(caller, folder, mix(digest))) return;
  begin_entry(caller, folder, 0);
  for (size_t index = 0; index < listing.count; index++) fprintf(journal, "%s/", listing.entries[index].name);
  end_entry();
}
