/*
 * Notes which points of the source are reached, and on which steps. The notes go straight into a file that sr-tape has
 * made, so no crash can lose them. coverage/hits.ts reads it.
 */
#include "../shim.h"
#include <sys/mman.h>

/* A point that is reached on so many steps in a row says nothing of what the player did, until that ends. */
enum { ROUTINE_STEPS = 8 };

static struct log {
  /* The second is for each point. */
  uint32_t point_count, notes_max;
  atomic_uint note_count;
  uint32_t unused;
  /* Each is a step, and under it 1 more than a point. */
  _Atomic uint64_t notes[];
} *shared;

static struct point {
  /* The first step on which it is noted again. */
  atomic_uint due;
  uint16_t streak, note_count;
} *points;

void points_start(void) {
  const char *path = variable_value("SR_TAPE_POINTS");
  int fd = path ? kernel_open(AT_FDCWD, path, O_RDWR) : -1;
  if (fd < 0) return;
  void *file = mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  kernel_close(fd);
  if (file == MAP_FAILED) return;
  shared = file;
  points = calloc(shared->point_count, sizeof *points);
}

EXPORT void sr_tape_note_point(uint32_t number) {
  if (!points) return;
  struct point *point = &points[number];
  uint32_t at = steps, due = atomic_load_explicit(&point->due, memory_order_relaxed);
  if (due > at || !atomic_compare_exchange_strong(&point->due, &due, at + 1)) return;
  if (due != at) point->streak = 0;
  if (point->streak == ROUTINE_STEPS) return;
  point->streak++;
  if (++point->note_count >= shared->notes_max) point->due = UINT32_MAX;
  /* A child of the server may note the same points again. */
  uint64_t place = shared->note_count++;
  if (place < (uint64_t)shared->point_count * shared->notes_max) shared->notes[place] = (uint64_t)at << 32 | (number + 1);
}
