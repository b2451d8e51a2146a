/* Tables of text, on libc's tree. */
#include "supervisor.h"
#include <search.h>

struct row {
  const char *key;
  void *value;
};

void *allocated(void *memory) {
  if (!memory) abort();
  return memory;
}

static int compare(const void *left, const void *right) {
  return strcmp(((const struct row *)left)->key, ((const struct row *)right)->key);
}

static struct row *row_of(table *from, const char *key) {
  struct row **found = tfind(&(struct row){key, NULL}, from, compare);
  return found ? *found : NULL;
}

void *table_get(table *from, const char *key) {
  struct row *row = row_of(from, key);
  return row ? row->value : NULL;
}

bool table_put(table *into, const char *key, void *value) {
  struct row *row = row_of(into, key);
  if (row) return row->value = value, false;
  row = allocated(malloc(sizeof *row));
  *row = (struct row){allocated(strdup(key)), value};
  allocated(tsearch(row, into, compare));
  return true;
}

bool table_covers(table *paths, const char *path) {
  char start[PATH_MAX];
  if (!*paths) return false;
  snprintf(start, sizeof start, "%s", path);
  for (char *end = start + strlen(start); end; end = strrchr(start, '/')) {
    *end = 0;
    if (row_of(paths, start)) return true;
  }
  return false;
}
