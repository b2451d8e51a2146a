/* The types that Bevy has registered, and which of them the plan has. */
#include "world.h"

enum { TYPES_MAX = 1 << 16 };

static struct type types[TYPES_MAX], **by_root;
static struct bytes reports;

struct type *type_with(const struct type_id *id) {
  struct type *type = &types[(id->low ^ id->high) % TYPES_MAX];
  while (type->name.start && (type->id.low != id->low || type->id.high != id->high)) type = &types[(type - types + 1) % TYPES_MAX];
  return type;
}

struct type *type_of_root(uint64_t root) { return by_root ? by_root[root] : NULL; }

void types_report(struct type *type, const char *why) {
  if (type->is_reported || !type->name.start) return;
  type->is_reported = true;
  bytes_add(&reports, why, strlen(why));
  bytes_add(&reports, " ", 1);
  bytes_add(&reports, type->name.start, type->name.size);
  bytes_add(&reports, "\n", 1);
}

void types_send_reports(void) { bytes_send(&reports, "unread", 0); }

void types_add(const struct type_id *id, uintptr_t marker, struct text name, bool is_send) {
  if (!world_plan || mode == OFF) return;
  lock();
  struct type *type = type_with(id);
  if (!by_root) by_root = calloc(world_plan->root_count + 1, sizeof(struct type *));
  if (!type->name.start) *type = (struct type){.id = *id, .name = name, .root = NO_ROOT};
  for (const struct marker *known = markers; known < markers + world_plan->marker_count && is_send; known++)
    if (program_base + known->address == marker) by_root[type->root = known->root] = type;
  if (!is_send) types_report(type, "non-send");
  unlock();
}
