/* The calls that lead to this one. It allocates nothing, so a signal's handler may use it. */
#include "../shim.h"
#ifdef __GLIBC__
#include <link.h>
#include <sys/auxv.h>
#include <unwind.h>

enum { LIBRARIES_MAX = 64 };

uintptr_t program_base;

static struct range {
  uintptr_t start, end;
} program, own, foreign[LIBRARIES_MAX];
static int foreign_count;

static int note_library(struct dl_phdr_info *library, size_t size, void *unused) {
  (void)size, (void)unused;
  static const char *const systems[] = {"/libc.so", "/libc-", "/libpthread", "/libstd-", "/libgcc_s", "/ld-linux", NULL};
  struct range range = {library->dlpi_addr, 0};
  for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++)
    if (part->p_type == PT_LOAD) range.end = larger(range.end, library->dlpi_addr + part->p_vaddr + part->p_memsz);
  if (library->dlpi_phdr == (void *)getauxval(AT_PHDR)) return program = range, program_base = range.start, 0;
  bool is_ours = (uintptr_t)note_library >= range.start && (uintptr_t)note_library < range.end;
  if (is_ours) own = range;
  for (const char *const *name = systems; *name; name++) is_ours |= strstr(library->dlpi_name, *name) != NULL;
  if (!is_ours && foreign_count < LIBRARIES_MAX) foreign[foreign_count++] = range;
  return 0;
}

void stack_start(void) {
  if (program.end == 0) dl_iterate_phdr(note_library, NULL);
}

bool stack_is_ours(const void *address) { return (uintptr_t)address >= own.start && (uintptr_t)address < own.end; }

struct walk {
  uint32_t *frames;
  int depth, most, calls_left;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *given) {
  struct walk *walk = given;
  int is_interrupted;
  uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted);
  /* The byte before a return address is part of the call. */
  address -= !is_interrupted;
  if (address >= program.start && address < program.end) walk->frames[walk->depth++] = address - program_base;
  for (int library = 0; library < foreign_count && walk->depth < walk->most; library++)
    if (address >= foreign[library].start && address < foreign[library].end) walk->frames[walk->depth++] = FOREIGN_FRAME;
  /* A damaged stack can lead in a circle. */
  return walk->depth < walk->most && --walk->calls_left > 0 ? _URC_NO_REASON : _URC_END_OF_STACK;
}

int stack_walk(uint32_t *frames, int most) {
  struct walk walk = {frames, 0, most, 4 * most};
  int saved = errno;
  _Unwind_Backtrace(add_frame, &walk);
  errno = saved;
  return walk.depth;
}
#else
void stack_start(void) {}
int stack_walk(uint32_t *frames, int most) { return (void)frames, (void)most, 0; }
#endif
