/*
 * Reads a Rust value by its plan, as MessagePack with no names in it.
 *
 * Bevy's change ticks miss interior mutability and bypass_change_detection, so they are not used. The memory that a
 * value was read from is kept, and it is read again once any of that differs.
 */
#include "world.h"
#include <signal.h>

/* The first word of a node. world/build/plan.ts says what the others are. */
enum { UNREAD, UNSIGNED, SIGNED, FLOAT, FLAG, ENTITY, INSIDE, POINTER, FIELDS, ENUM, TEXT, LIST, TABLE, TREE, DYN, DRAWN, EITHER };
enum { ENTITY_EXT = 1, UNREAD_EXT = 2, WIDE_EXT = 3 };
enum { DEPTH_MAX = 400, VALUE_BYTES_MAX = 64 << 20, FAULTED = 1, TOO_LARGE = 2 };
/* For a word that a node has no use for. */
#define NONE UINT64_MAX

PER_THREAD sigjmp_buf *recovery;

struct region {
  const char *at;
  size_t size;
};

/* `items` are where each item of the maps that are being read begins in `out`. */
static struct bytes out, regions, items;
static struct type *reading;
/* The nodes that are being read, outermost first. */
static struct visit {
  const uint64_t *node;
  const char *at;
} visits[DEPTH_MAX];
static int depth;

static void add_value(uint64_t number, const char *at);

void value_recover(int signal) {
  if (!recovery || (signal != SIGSEGV && signal != SIGBUS)) return;
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  REAL(pthread_sigmask)(SIG_UNBLOCK, &only, NULL);
  siglongjmp(*recovery, FAULTED);
}

static uint64_t number_at(const char *at, uint64_t size) {
  uint64_t number = 0;
  /* With a fixed size, this is one load. */
  if (size >= 8) memcpy(&number, at, 8);
  else if (size == 4) memcpy(&number, at, 4);
  else if (size == 2) memcpy(&number, at, 2);
  else if (size == 1) memcpy(&number, at, 1);
  return number;
}

static const char *pointer_at(const char *at) { return (const char *)number_at(at, sizeof at); }

static void limit(uint64_t count) {
  if (count > VALUE_BYTES_MAX) siglongjmp(*recovery, TOO_LARGE);
}

/* A pointer is kept before what it leads to, so a comparison stops before it would follow one that is stale. */
static void keep(const char *at, size_t size) {
  if (size == 0) return;
  limit(size), limit(regions.size / 4);
  bytes_add(&regions, &(struct region){at, size}, sizeof(struct region));
  bytes_add(&regions, at, size);
}

static void add_unread(void) { bytes_add_head(&out, 0xd4, UNREAD_EXT << 8, 2); }

static void give_up(void) {
  types_report(reading, "part");
  add_unread();
}

static void add_integer(const char *at, uint64_t size, bool is_signed) {
  uint64_t number = number_at(at, size);
  if (size > sizeof number) bytes_add_head(&out, 0xd8, WIDE_EXT + is_signed, 1), bytes_add(&out, at, size);
  else if (is_signed && number >> (8 * size - 1)) bytes_add_head(&out, 0xd0 + __builtin_ctzl(size), number, (int)size);
  else bytes_add_number(&out, number);
}

/* An item of a map, by its place in `out`. `key` is its first bytes, in which most items differ. */
struct item {
  uint64_t key;
  uint32_t start, size;
};

static inline int by_bytes(const void *left, const void *right) {
  const struct item *one = left, *other = right;
  if (one->key != other->key) return one->key < other->key ? -1 : 1;
  int order = memcmp(out.start + one->start, out.start + other->start, smaller(one->size, other->size));
  return order ? order : (one->size > other->size) - (one->size < other->size);
}

/* Most maps are so small that qsort's calls would cost more than the sorting. */
static void sort_by_bytes(struct item *all, size_t count) {
  if (count > 64) return qsort(all, count, sizeof *all, by_bytes);
  for (size_t next = 1; next < count; next++) {
    struct item item = all[next];
    size_t place = next;
    for (; place > 0 && by_bytes(&item, &all[place - 1]) < 0; place--) all[place] = all[place - 1];
    all[place] = item;
  }
}

static void begin_item(void) { bytes_add(&items, &(struct item){.start = out.size}, sizeof(struct item)); }

/* Puts the items that have begun since `items` had this size in an order that does not depend on a hash. */
static void sort_items(size_t since) {
  size_t count = (items.size - since) / sizeof(struct item), end = out.size;
  items.size = since;
  if (count < 2) return;
  struct item *all = (struct item *)(items.start + since);
  size_t first = all->start;
  if (out.size + (end - first) + 8 > out.room) bytes_make_room(&out, end - first + 8);
  for (struct item *item = all; item < all + count; item++) {
    item->size = (item + 1 < all + count ? item[1].start : end) - item->start;
    item->key = __builtin_bswap64(number_at(out.start + item->start, 8)) >> 8 * larger(0, 8 - (int64_t)item->size) << 8 * larger(0, 8 - (int64_t)item->size);
  }
  sort_by_bytes(all, count);
  char *next = out.start + end;
  for (struct item *item = all; item < all + count; next += item++->size) {
    if (item->size <= 8) memmove(next, out.start + item->start, 8);
    else memcpy(next, out.start + item->start, item->size);
  }
  memcpy(out.start + first, out.start + end, end - first);
}

struct list {
  uint64_t item, stride, pointer, skip, length, length_size, count, head, capacity, inline_at, inline_max, is_sorted;
};

static void add_list(const struct list *list, const char *at, bool is_text) {
  uint64_t count = list->length == NONE ? list->count : number_at(at + list->length, list->length_size);
  uint64_t capacity = list->capacity == NONE ? 0 : number_at(at + list->capacity, 8);
  /* A SmallVec that has not spilled has its length where its capacity would be. */
  bool is_small = list->inline_max != NONE && capacity <= list->inline_max, is_inline = is_small || list->pointer == NONE;
  if (is_small) count = capacity;
  const char *first = is_inline ? at + list->inline_at : pointer_at(at + list->pointer) + list->skip;
  bool is_ring = list->head != NONE && count > 0 && list->stride > 0;
  uint64_t head = is_ring ? number_at(at + list->head, 8) : 0, straight = is_ring ? (uint64_t)smaller(count, capacity - head) : count;
  limit(count);
  if (!is_inline) keep(first + head * list->stride, straight * list->stride), keep(first, (count - straight) * list->stride);
  if (is_text) return bytes_add_text(&out, first, count);
  size_t since = items.size;
  bytes_add_array(&out, count);
  for (uint64_t index = 0; index < count; index++) {
    if (list->is_sorted) begin_item();
    add_value(list->item, first + (index < straight ? head + index : index - straight) * list->stride);
  }
  sort_items(since);
}

struct table {
  uint64_t item, stride, control, mask, length;
};

/* hashbrown has a control byte for each bucket, and the buckets backwards before those. */
static void add_table(const struct table *table, const char *at) {
  uint64_t count = number_at(at + table->length, 8), buckets = count > 0 ? number_at(at + table->mask, 8) + 1 : 0;
  const char *control = pointer_at(at + table->control);
  size_t since = items.size;
  limit(buckets);
  keep(control - buckets * table->stride, buckets * (table->stride + 1));
  uint64_t full = 0;
  for (uint64_t bucket = 0; bucket < buckets; bucket++) full += !(control[bucket] & 0x80);
  bytes_add_array(&out, full);
  for (uint64_t bucket = 0; bucket < buckets; bucket++) {
    if (control[bucket] & 0x80) continue;
    begin_item();
    add_value(table->item, control - (bucket + 1) * table->stride);
  }
  sort_items(since);
}

struct tree {
  uint64_t key, key_size, value, value_size, root, height, length, leaf_size, count, keys, values;
};

static uint64_t add_branch(const struct tree *tree, const char *node, uint64_t height) {
  uint64_t count = number_at(node + tree->count, 2), added = count;
  if (height > 64 || count > 64) siglongjmp(*recovery, FAULTED);
  /* An inner node is a leaf with its edges after it. */
  keep(node, tree->leaf_size + (height > 0 ? 8 * (count + 1) : 0));
  for (uint64_t index = 0; index <= count; index++) {
    if (height > 0) added += add_branch(tree, pointer_at(node + tree->leaf_size + 8 * index), height - 1);
    if (index == count) break;
    bytes_add_array(&out, 2);
    add_value(tree->key, node + tree->keys + index * tree->key_size);
    add_value(tree->value, node + tree->values + index * tree->value_size);
  }
  return added;
}

static void add_tree(const struct tree *tree, const char *at) {
  uint64_t count = number_at(at + tree->length, 8);
  bytes_add_array(&out, count);
  if (count > 0 && add_branch(tree, pointer_at(at + tree->root), number_at(at + tree->height, 8)) != count) siglongjmp(*recovery, FAULTED);
}

static void add_variant(uint64_t index, uint64_t node, const char *at) {
  bytes_add_array(&out, 2);
  bytes_add_number(&out, index);
  add_value(node, at);
}

struct choice {
  uint64_t tag, tag_size, untagged, count;
  struct {
    uint64_t low, high, node;
  } variants[];
};

static void add_enum(const struct choice *choice, const char *at, bool is_bare) {
  uint64_t low = number_at(at + choice->tag, choice->tag_size), high = choice->tag_size > 8 ? number_at(at + choice->tag + 8, 8) : 0, index = 0;
  while (index < choice->count && (index == choice->untagged || choice->variants[index].low != low || choice->variants[index].high != high)) index++;
  if (index == choice->count) index = choice->untagged;
  if (index == NONE) siglongjmp(*recovery, FAULTED);
  if (is_bare) add_value(choice->variants[index].node, at);
  else add_variant(index, choice->variants[index].node, at);
}

struct dynamic {
  uint64_t pointer, vtable, skip, count;
  struct {
    uint64_t address, variant, node;
  } vtables[];
};

/* A vtable has the type's size and alignment as its second and third word. */
static void add_dyn(const struct dynamic *dynamic, const char *at) {
  const char *vtable = pointer_at(at + dynamic->vtable);
  for (uint64_t index = 0; index < dynamic->count; index++) {
    if (program_base + dynamic->vtables[index].address != (uintptr_t)vtable) continue;
    const char *value = pointer_at(at + dynamic->pointer) + (dynamic->skip ? larger(dynamic->skip, number_at(vtable + 16, 8)) : 0);
    keep(value, number_at(vtable + 8, 8));
    return add_variant(dynamic->vtables[index].variant, dynamic->vtables[index].node, value);
  }
  give_up();
}

/* Arcs can lead in a circle. */
static bool has_come_round(void) {
  for (int outer = 0; outer < depth - 1; outer++)
    if (visits[outer].node == visits[depth - 1].node && visits[outer].at == visits[depth - 1].at) return true;
  return false;
}

static void add_node(const uint64_t *node, const char *at) {
  switch (node[0]) {
    case UNSIGNED:
    case SIGNED: return add_integer(at, node[1], node[0] == SIGNED);
    case FLOAT: return bytes_add_head(&out, node[1] == 4 ? 0xca : 0xcb, number_at(at, node[1]), (int)node[1]);
    case FLAG: return bytes_add_head(&out, 0xc2 + (*at != 0), 0, 0);
    case ENTITY: return bytes_add_head(&out, 0xd7, ENTITY_EXT, 1), bytes_add(&out, at, 8);
    case POINTER:
      if (has_come_round()) return add_unread();
      keep(pointer_at(at + node[2]) + node[3], node[4]);
      return add_value(node[1], pointer_at(at + node[2]) + node[3]);
    case FIELDS:
      bytes_add_array(&out, node[1]);
      for (uint64_t field = 0; field < node[1]; field++) add_value(node[2 + 2 * field], at + node[3 + 2 * field]);
      return;
    case ENUM:
    case EITHER: return add_enum((const struct choice *)(node + 1), at, node[0] == EITHER);
    case TEXT:
    case LIST: return add_list((const struct list *)(node + 1), at, node[0] == TEXT);
    case TABLE: return add_table((const struct table *)(node + 1), at);
    case TREE: return add_tree((const struct tree *)(node + 1), at);
    case DYN: return has_come_round() ? add_unread() : add_dyn((const struct dynamic *)(node + 1), at);
    /* ChaCha counts blocks of 16 words, and makes four at a time. */
    case DRAWN: return bytes_add_number(&out, 16 * (number_at(at + node[1], 8) - 4) + number_at(at + node[2], 8));
    default: return add_unread();
  }
}

static void add_value(uint64_t number, const char *at) {
  limit(out.size);
  if (depth == DEPTH_MAX) return give_up();
  const uint64_t *node = nodes + nodes[number];
  for (; node[0] == INSIDE; node = nodes + nodes[node[1]]) at += node[2];
  visits[depth++] = (struct visit){node, at};
  add_node(node, at);
  depth--;
}

/* Most regions are a few words, for which a call of memcmp costs more than the work. */
static inline bool are_equal(const char *left, const char *right, size_t size) {
  if (size > 32) return memcmp(left, right, size) == 0;
  size_t done = 0;
  while (done + 8 <= size && number_at(left + done, 8) == number_at(right + done, 8)) done += 8;
  while (done < size && left[done] == right[done]) done++;
  return done == size;
}

/* The value itself moves with its row, so its own address is not kept. */
static bool is_as_kept(const struct value *value, const char *at, size_t size) {
  const char *next = value->kept + value->size, *end = value->kept + value->kept_size;
  if (!are_equal(next, at, size)) return false;
  struct region region;
  /* The regions lie all over the heap, and are fetched side by side. */
  for (const char *ahead = next + size; ahead < end; ahead += sizeof region + region.size) {
    memcpy(&region, ahead, sizeof region);
    __builtin_prefetch(region.at), __builtin_prefetch(region.at + region.size - 1);
  }
  for (next += size; next < end; next += sizeof region + region.size) {
    memcpy(&region, next, sizeof region);
    if (!are_equal(next + sizeof region, region.at, region.size)) return false;
  }
  return true;
}

static bool store(struct value *value) {
  bool has_changed = !value->kept || value->size != out.size || memcmp(value->kept, out.start, out.size) != 0;
  value->size = out.size;
  if (!value->kept || value->kept_size != out.size + regions.size) value->kept = realloc(value->kept, out.size + regions.size);
  if (!value->kept) abort();
  value->kept_size = out.size + regions.size;
  memcpy(mempcpy(value->kept, out.start, out.size), regions.start, regions.size);
  return has_changed;
}

enum reading value_read(struct value *value, struct type *type, const char *at) {
  const struct root *root = &roots[type->root];
  sigjmp_buf here, *outer = recovery;
  int jump = sigsetjmp(here, 0);
  recovery = &here;
  if (jump == FAULTED) return recovery = outer, UNREADABLE;
  if (!jump && value->kept && is_as_kept(value, at, root->size)) return recovery = outer, SAME;
  out.size = regions.size = items.size = depth = 0;
  reading = type;
  bytes_add(&regions, at, root->size);
  if (jump == TOO_LARGE) give_up();
  else add_value(root->node, at);
  recovery = outer;
  return store(value) ? CHANGED : SAME;
}

void value_forget(struct value *value) {
  free(value->kept);
  *value = (struct value){0};
}
