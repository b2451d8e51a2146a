/*
 * An update is one run of a schedule that no other is around. After each, sr-tape is sent the values that changed. They
 * belong to the step whose snapshot was the next to come when the update began.
 */
#include "world.h"
#include <inttypes.h>

static struct slot {
  /* In its bucket, and in the last update. */
  struct slot *next, *follower;
  uint64_t entity, seen_in;
  uint32_t root;
  struct value value;
} **buckets;
static size_t bucket_count, slot_count, seen_count;
static struct bytes changes;
static struct slot *last_seen;

static void *world;
static const struct bevy *bevy;
static size_t world_id;
static uint64_t updates, update_step;
/* How many of this world's schedules are running. */
static int schedules;
static bool ran_while_connected;

static struct slot **bucket_of(uint64_t entity, uint32_t root) { return &buckets[(entity * 31 + root * 2654435761U) % bucket_count]; }

static void grow(void) {
  struct slot **old = buckets;
  size_t old_count = bucket_count;
  bucket_count = 4 * bucket_count + 1021;
  buckets = calloc(bucket_count, sizeof(struct slot *));
  if (!buckets) abort();
  for (size_t index = 0; index < old_count; index++) {
    for (struct slot *slot; (slot = old[index]);) {
      struct slot **bucket = bucket_of(slot->entity, slot->root);
      old[index] = slot->next;
      slot->next = *bucket;
      *bucket = slot;
    }
  }
  free(old);
}

static struct slot *slot_of(uint64_t entity, uint32_t root) {
  /* The order seldom changes. */
  struct slot *likely = last_seen ? last_seen->follower : NULL;
  if (likely && likely->entity == entity && likely->root == root) return likely;
  if (slot_count >= bucket_count) grow();
  struct slot **link = bucket_of(entity, root);
  while (*link && ((*link)->entity != entity || (*link)->root != root)) link = &(*link)->next;
  if (*link) return *link;
  *link = calloc(1, sizeof **link);
  if (!*link) abort();
  **link = (struct slot){.entity = entity, .root = root};
  slot_count++;
  return *link;
}

/* With a size of 0 the value has gone. */
static void add_change(const struct slot *slot) {
  struct {
    uint64_t entity;
    uint32_t root, size;
  } head = {slot->entity, slot->root, slot->value.size};
  bytes_add(&changes, &head, sizeof head);
  bytes_add(&changes, slot->value.kept, slot->value.size);
}

/* Resources have no entities. False for a type that is not read. */
static bool take_column(const struct type_id *id, const uint64_t *entities, const char *first, size_t count) {
  struct type *type = type_with(id);
  if (!type->name.start || type->root == NO_ROOT) return types_report(type, entities ? "component" : "resource"), false;
  for (size_t row = 0; row < count; row++) {
    struct slot *slot = slot_of(entities ? entities[row] : 0, type->root);
    /* Archetypes can share a table. */
    if (slot->seen_in == updates) continue;
    slot->seen_in = updates;
    seen_count++;
    if (last_seen) last_seen->follower = slot;
    last_seen = slot;
    value_expect(slot->follower ? &slot->follower->value : NULL);
    enum reading reading = value_read(&slot->value, type, first + row * roots[type->root].size);
    if (reading == CHANGED) add_change(slot);
    if (reading == UNREADABLE) types_report(type, "part");
  }
  return true;
}

static void drop_unseen(void) {
  for (size_t index = 0; index < bucket_count && slot_count > seen_count; index++) {
    for (struct slot **link = &buckets[index], *slot; (slot = *link);) {
      if (slot->seen_in == updates) {
        link = &slot->next;
        continue;
      }
      value_forget(&slot->value);
      add_change(slot);
      *link = slot->next;
      free(slot);
      slot_count--;
    }
  }
}

static void send_changes(void) {
  if (world_plan->has_shared_values) scheduler_give_way(NO_DEADLINES);
  int64_t started = real_now();
  updates++, seen_count = 0;
  bevy->show(world);
  for (uint64_t root = 0; root < world_plan->root_count; root++) {
    struct type *type = type_of_root(root);
    if (type && type->lent) take_column(&type->id, NULL, type->lent, 1);
  }
  /* So that no slot leads to one that goes. */
  if (last_seen) last_seen->follower = NULL;
  last_seen = NULL;
  drop_unseen();
  types_send_reports();
  writers_send(update_step);
  bytes_send(&changes, "changes", update_step);
  time_held += real_now() - started;
}

void updates_note_snapshot(void) {
  if (updates > 0 && !is_mid_update) channel_tell("world whole %" PRIu64 "\n", steps);
}

/* A world that has had no update for a whole step has been replaced. Until then, another one is only reported. */
static bool begin_update(void *given, size_t id, const struct bevy *its_bevy) {
  if (!world_plan || mode == OFF) return false;
  lock();
  bool is_followed = id == world_id || (!is_mid_update && (!ran_while_connected || steps > update_step + 1));
  static struct type other = {.name = {"World", 5}};
  if (!is_followed) types_report(&other, "second");
  else if (schedules++ == 0) world = given, bevy = its_bevy, world_id = id, update_step = steps, is_mid_update = true;
  unlock();
  if (is_followed) writers_pass_bevy(world, bevy), writers_expect(update_step, update_step);
  return is_followed;
}

static void end_update(bool is_panicking) {
  if (mode != OFF && !is_panicking) writers_pass_bevy(world, bevy);
  lock();
  bool is_over = --schedules == 0;
  if (is_over && mode != OFF && is_connected && !is_panicking) {
    send_changes();
    ran_while_connected = true;
    if (is_ending && inputs_have_waiter()) channel_tell("world wants-input %" PRIu64 "\n", update_step);
    if (steps > update_step) channel_tell("world whole %" PRIu64 "\n", steps);
  }
  if (is_over) is_mid_update = false, channel_finish_update();
  uint64_t next_step = mode == OFF ? UINT64_MAX - 1 : steps;
  unlock();
  if (is_over) writers_expect(next_step, next_step + 1);
}

static void lend(const struct type_id *id, const char *at) { type_with(id)->lent = at; }

EXPORT const struct {
  void (*add_type)(const struct type_id *, uintptr_t, struct text, bool);
  bool (*begin_update)(void *, size_t, const struct bevy *);
  void (*end_update)(bool);
  bool (*take_column)(const struct type_id *, const uint64_t *, const char *, size_t);
  void (*note_move)(uint64_t, const struct place *);
  void (*lend)(const struct type_id *, const char *);
} sr_tape_world = {types_add, begin_update, end_update, take_column, writers_note_move, lend};
