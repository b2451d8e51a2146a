/* The layer that reads a Bevy World. ../../traced/hooks.rs calls it, and world/build/plan.ts writes its plan. */
#include "../shim.h"
#include <setjmp.h>

/* What hooks.rs passes. A TypeId is 128 bits of a hash. */
struct type_id {
  uint64_t low, high;
};
struct text {
  const char *start;
  size_t size;
};
struct place {
  struct text file;
  uint32_t line, tick;
};
struct bevy {
  void (*show)(void *world);
  const char *(*find)(void *world, uint64_t entity, const struct type_id *type, struct place *changed);
};

/* world/bytes.c */
struct bytes {
  char *start;
  size_t size, room;
};
void bytes_make_room(struct bytes *to, size_t size);
static inline void bytes_add(struct bytes *to, const void *from, size_t size) {
  if (size == 0) return;
  if (to->size + size > to->room) bytes_make_room(to, size);
  memcpy(to->start + to->size, from, size);
  to->size += size;
}
/* These add MessagePack. The first adds a marker, and the last `size` bytes of a number. */
static inline void bytes_add_head(struct bytes *to, uint8_t marker, uint64_t number, int size) {
  uint64_t big_endian = size > 0 ? __builtin_bswap64(number << (64 - 8 * size)) : 0;
  if (to->size + 9 > to->room) bytes_make_room(to, 9);
  to->start[to->size] = (char)marker;
  memcpy(to->start + to->size + 1, &big_endian, sizeof big_endian);
  to->size += 1 + size;
}
static inline void bytes_add_number(struct bytes *to, uint64_t number) {
  if (number < 0x80) bytes_add_head(to, number, 0, 0);
  else if (number <= UINT16_MAX) bytes_add_head(to, 0xcd, number, 2);
  else if (number <= UINT32_MAX) bytes_add_head(to, 0xce, number, 4);
  else bytes_add_head(to, 0xcf, number, 8);
}
static inline void bytes_add_array(struct bytes *to, size_t count) {
  if (count < 16) bytes_add_head(to, 0x90 | count, 0, 0);
  else bytes_add_head(to, 0xdd, count, 4);
}
void bytes_add_text(struct bytes *to, const char *text, size_t size);
/* Sends them to sr-tape, and empties them. */
void bytes_send(struct bytes *bytes, const char *kind, uint64_t step);

/* world/plan.c. A root is a type of the game's that is a component or a resource. */
struct root {
  uint64_t node, size;
};
struct marker {
  uint64_t address, root;
};
extern struct world_plan {
  uint64_t root_count, marker_count;
  /* Some value can be changed by another thread, behind an Arc. */
  uint64_t has_shared_values;
} *world_plan;
extern const struct root *roots;
extern const struct marker *markers;
/* They begin with where each one is. */
extern const uint64_t *nodes;
bool plan_load(void);
/* Null if the variable names no file. */
uint64_t *plan_file(const char *variable);

/* world/types.c */
enum { NO_ROOT = -1 };
struct type {
  struct type_id id;
  struct text name;
  int64_t root;
  bool is_reported;
  /* Where a resource is while `resource_scope` has it. */
  const char *lent;
};
void types_add(const struct type_id *id, uintptr_t marker, struct text name, bool is_send);
struct type *type_with(const struct type_id *id);
struct type *type_of_root(uint64_t root);
/* Tells sr-tape, once, that it is not read, or not all of it. */
void types_report(struct type *type, const char *why);
void types_send_reports(void);

/* world/values.c */
struct value {
  /* Its MessagePack, and after that a copy of all the memory that it was read from. Null if it is absent. */
  char *kept;
  size_t size, kept_size;
};
/* Since the last call. Only one thread at a time may be in it. */
enum reading { SAME, CHANGED, UNREADABLE };
enum reading value_read(struct value *value, struct type *type, const char *at);
void value_forget(struct value *value);
/* It will be read next. */
static inline void value_expect(const struct value *value) {
  for (size_t at = value ? value->size : 0; value && at < value->kept_size && at < value->size + 2048; at += 64) __builtin_prefetch(value->kept + at);
}
/* Where this thread goes on if it touches memory that is not there. */
extern PER_THREAD sigjmp_buf *recovery;
void value_recover(int signal);

/* world/writers.c. They need no lock. */
void writers_start(void);
/* Bevy takes over from the game's code, or gives back. */
void writers_pass_bevy(void *world, const struct bevy *bevy);
void writers_note_move(uint64_t entity, const struct place *caller);
/* The next update belongs to one of these steps. */
void writers_expect(uint64_t first, uint64_t last);
/* The caller holds the lock. */
void writers_send(uint64_t step);

/* world/updates.c */
void updates_note_snapshot(void);
