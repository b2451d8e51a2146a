/* The order of a folder's entries. The supervisor makes every listing, so a varied line only gives it a seed. */
#include "probe.h"
#include <dirent.h>

static DIR *vary(DIR *folder) {
  uint32_t site = folder ? varied_site(LISTING) : 0;
  if (site && variable_value("SR_TAPE_SUPERVISOR")) raw_syscall(SYS_getdents64, dirfd(folder), 0, (uint32_t)draw(site) | 1, 0, 0, 0);
  return folder;
}

EXPORT DIR *opendir(const char *path) { return vary(REAL(opendir)(path)); }

EXPORT DIR *fdopendir(int fd) { return vary(REAL(fdopendir)(fd)); }
