/* The program's functions, as its table for unwinding lists them, and the places in them that can take a breakpoint. */
#include "../shim.h"
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { PLACES_MAX = 1 << 24 };
/* Version 1, with offsets of 4 bytes. Every linker writes this one. */
static const unsigned char TABLE_FORM[] = {1, 0x1b, 0x03, 0x3b};

struct code code;
bool is_preempting;

static const unsigned char *header;
static const struct row {
  int32_t start, entry;
} *rows;
static struct function {
  uint32_t first_place, place_count;
  /* Its first byte, while a breakpoint there waits for its first call. */
  unsigned char own_byte;
  bool awaits_call, is_read;
} *functions;

static int find_table(struct dl_phdr_info *program, size_t size, void *unused) {
  (void)size, (void)unused;
  if (program->dlpi_phdr != (void *)getauxval(AT_PHDR)) return 0;
  for (const ElfW(Phdr) *part = program->dlpi_phdr; part < program->dlpi_phdr + program->dlpi_phnum; part++) {
    unsigned char *start = (void *)(program->dlpi_addr + part->p_vaddr);
    if (part->p_type == PT_GNU_EH_FRAME) header = start;
    if (part->p_type == PT_LOAD && part->p_flags & PF_X && (int64_t)part->p_memsz > code.end - code.start)
      code.start = start, code.end = start + part->p_memsz;
  }
  return 1;
}

static void *reserve(size_t size) {
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory == MAP_FAILED ? NULL : memory;
}

static unsigned char *start_of(uint32_t function) { return (unsigned char *)header + rows[function].start; }

/* 0 for one that is not in the code, or whose entry has another form. */
static uint32_t size_of(uint32_t function) {
  const int32_t *entry = (const void *)(header + rows[function].entry);
  unsigned char *start = start_of(function);
  bool is_sound = (const unsigned char *)&entry[2] + entry[2] == start && start >= code.start && entry[3] <= code.end - start;
  return is_sound && entry[3] > 0 ? entry[3] : 0;
}

bool code_open(void) {
  dl_iterate_phdr(find_table, NULL);
  if (!header || !code.start || memcmp(header, TABLE_FORM, sizeof TABLE_FORM) != 0) return false;
  code.function_count = ((const uint32_t *)header)[2];
  rows = (const void *)(header + 12);
  functions = reserve((code.function_count + 1) * sizeof *functions);
  code.places = reserve(PLACES_MAX * sizeof *code.places);
  unsigned char *first = code.start - (uintptr_t)code.start % PAGE;
  return functions && code.places && mprotect(first, code.end - first, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
}

int64_t code_function_at(const unsigned char *address) {
  int64_t low = -1;
  for (int64_t high = code.function_count; high - low > 1;) {
    int64_t middle = (low + high) / 2;
    if (start_of(middle) <= address) low = middle;
    else high = middle;
  }
  return low >= 0 && address < start_of(low) + size_of(low) ? low : -1;
}

void code_await_calls(bool awaits) {
  for (uint32_t index = 0; index < code.function_count; index++) {
    struct function *function = &functions[index];
    if (function->is_read || function->awaits_call == awaits || size_of(index) == 0) continue;
    if (awaits) function->own_byte = *start_of(index);
    *start_of(index) = awaits ? BREAKPOINT : function->own_byte;
    function->awaits_call = awaits;
  }
}

/* A function whose instructions do not end where it does has data in it, or one that we do not know. It gets no places. */
uint32_t code_read_function(uint32_t index) {
  struct function *function = &functions[index];
  unsigned char *start = start_of(index), *end = start + size_of(index), *at = start;
  if (function->is_read) return 0;
  if (function->awaits_call) *start = function->own_byte;
  function->is_read = true, function->awaits_call = false;
  uint32_t count = code.place_count;
  for (struct instruction next; at < end && count < PLACES_MAX && (next = instruction_at(at)).length > 0; at += next.length)
    if (next.kind != PLAIN || at == start)
      code.places[count++] = (struct code_place){.offset = at - code.start, .own_byte = *at, .length = next.length, .kind = next.kind};
  if (at != end) return 0;
  function->first_place = code.place_count, function->place_count = count - code.place_count;
  code.place_count = count;
  return function->place_count;
}

bool code_is_entry(const unsigned char *address) {
  int64_t function = code_function_at(address);
  return function >= 0 && start_of(function) == address && functions[function].own_byte != BREAKPOINT;
}

struct code_place *code_place_at(const unsigned char *address) {
  int64_t index = code_function_at(address);
  if (index < 0) return NULL;
  struct code_place *first = code.places + functions[index].first_place;
  for (uint32_t count = functions[index].place_count; count > 0;) {
    struct code_place *middle = first + count / 2;
    if (code.start + middle->offset == address) return middle;
    if (code.start + middle->offset < address) first = middle + 1, count -= count / 2 + 1;
    else count /= 2;
  }
  return NULL;
}

void code_set_uses(struct code_place *place, unsigned uses) {
  if (!uses != !place->uses) code.start[place->offset] = uses ? BREAKPOINT : place->own_byte;
  place->uses = uses;
}
