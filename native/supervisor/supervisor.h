/*
 * The supervisor starts a server, and the kernel asks it about each call that names a file, whoever makes it and
 * however. It notes what is read and written, and outside live play it keeps every write in a private folder.
 * docs/files.md describes the whole.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../common.h"

/* A path of the server's, with the private folder in front. */
enum { LONG_PATH = 2 * PATH_MAX };

/* Functions that can fail give a negative errno, as the kernel does. */
static inline long checked(long result) { return result < 0 ? -errno : result; }

/* A folder is under itself. */
static inline bool is_under(const char *folder, const char *path) {
  size_t length = strlen(folder);
  return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == 0);
}

/* main.c */
extern struct settings {
  bool is_private;
  /* The run's scratch folder, the private copies in it, and the server's first working folder. */
  char *folder, *copies, *start;
  /* 0 keeps the order of folders. */
  uint64_t order_seed;
  int64_t kept_bytes_max;
} settings;
extern int listener;
void note_exit(pid_t pid, int status);

/* table.c */
/* From text to a pointer. It starts as NULL. */
typedef void *table;
void *table_get(table *from, const char *key);
/* False if the key was there. Its value is replaced either way. */
bool table_put(table *into, const char *key, void *value);
static inline bool table_add(table *into, const char *key) { return table_put(into, key, into); }
/* Whether it has this path, or a folder above it. */
bool table_covers(table *paths, const char *path);
void *allocated(void *memory);

/* calls.c */
enum action {
  OPEN, OPEN_HOW, CREAT, STAT, STATX, ACCESS, READLINK, LIST, SEEK, EXEC, LOOK, CONNECT, LOCK,
  /* These change a file, or an entry of a folder. */
  CHMOD, CHOWN, SET_TIMES, TRUNCATE, CHANGE, MKDIR, MKNOD, SYMLINK, BIND, UNLINK, RMDIR, RENAME, LINK,
};
enum { NONE = -1 };
/* Which arguments hold the folder's descriptor, the path and the AT_ flags. With no path, it is about the descriptor. */
struct call {
  int number;
  enum action action;
  int at, path, flags;
  bool follows;
};
const struct call *call_numbered(int number);
/* Gives the descriptor on which the kernel asks. */
int install_filter(void);

/* caller.c */
struct caller {
  pid_t thread, process;
  /* cargo, or something that it started. It must write its target. */
  bool is_builder;
  char program[PATH_MAX];
};
struct request {
  uint64_t id;
  const struct call *call;
  uint64_t arguments[6];
  const struct caller *caller;
};
const struct caller *caller_of(pid_t thread);
void forget_callers(void);
mode_t umask_of(pid_t thread);
long read_memory(pid_t thread, uint64_t address, void *to, size_t size);
long read_path(pid_t thread, uint64_t address, char path[PATH_MAX]);
long write_memory(pid_t thread, uint64_t address, const void *from, size_t size);
/* Where a descriptor or AT_FDCWD leads, as the kernel names it. */
long path_of_descriptor(pid_t thread, int fd, char path[LONG_PATH]);

/* replies.c */
/* Besides a call's result: the kernel is to make the call itself, or the reply has been sent. */
enum { PROCEED = -5000, REPLIED };
void reply(const struct request *request, long result);
/* It closes `fd`. */
long reply_with_descriptor(const struct request *request, int fd, bool closes_on_exec);
/* Has the call made again, with an argument that points at `data`. With `is_sized`, the next argument is its size. */
long repeat_with(const struct request *request, int argument, const void *data, size_t size, bool is_sized);
bool kernel_can_reply(void);

/* places.c */
struct place {
  /* As the server gave it, from its first working folder. */
  char named[LONG_PATH];
  /* With no links, as the server would see it; and where that really is. */
  char path[PATH_MAX], real[LONG_PATH];
  /* The first link on the way that stays in its own folder, such as one to the latest save. */
  char link[PATH_MAX];
  struct stat status;
  bool exists, is_private;
  /* A device, a part of /proc or /sys, or a path that the user lets runs write. It is left to the kernel. */
  bool is_exempt;
  /* The kernel would find the same by itself. */
  bool is_direct;
  /* A folder of the user's, whose time in `status` is the run's own. */
  bool is_dated;
  /* Why its folder cannot be reached. */
  long error;
};
extern table hidden_paths, exempt_paths;
void find_place(struct place *place, pid_t thread, int at, const char *given, bool follows);
/* For a path that has no links. */
void place_at(struct place *place, const char *folder, const char *name);
void find_folder_of(const struct place *place, struct place *folder);
void private_path(const char *path, char copy[LONG_PATH]);

/* copies.c. Each leaves `real` in the private folder. */
long prepare_to_create(struct place *place);
long prepare_to_change(struct place *place, bool keeps_bytes);
long remove_place(struct place *place, bool is_folder);
enum { NO_REPLACE = 1, EXCHANGE = 2 };
long rename_place(struct place *from, struct place *to, unsigned flags);
/* Of a folder it copies no entries. */
long copy_entry(const struct place *place, const char *copy, bool keeps_bytes);
/* A link among the private copies can lead back to the user's files. */
bool is_behind_private_link(const char *path);

/* listings.c */
struct listing {
  size_t count;
  struct listed {
    char *name;
    uint64_t inode, rank;
    unsigned char type;
  } *entries;
};
/* Without "." and "..". */
struct listing list_folder(const struct place *folder);
void free_listing(struct listing listing);
/* Names are added in the order that the tape has. */
void add_to_order(const char *folder, const char *name);
long answer_listing(const struct request *request, const struct place *folder);
void forget_listing(const struct caller *caller, int fd);
void forget_closed_listings(const struct caller *caller);

/* originals.c */
/* Where they are kept, and where in their list this run's begin. */
extern const char *originals_folder;
extern int64_t originals_offset;
/* Paths in that list that the run takes from the disk all the same. */
extern table content_paths;
void originals_open(void);
/* In live play, before a change. Gives the copy of a file's bytes if it has just made one, or else "". */
const char *keep_original(const struct place *place);
void keep_original_time(const struct place *folder);
/* In any other run: takes in what live play has changed since the last call. */
void take_originals(void);

/* times.c */
/* As text, a time is its microseconds, a space, and the nanoseconds beyond them. */
const char *text_of_time(struct timespec time);
struct timespec time_of_text(const char *text);
void date_copy(const char *path, struct timespec time);
/* The time that a folder of the user's is to show, unless it has been given one or the run has changed it. */
void date_folder(const char *path, struct timespec time);
void touch_folder(const char *path);
void show_folder_time(struct place *place);
/* Before a change of this entry. */
void keep_folder_time(const struct place *entry);
struct timespec start_time_of(const struct place *place);

/* journal.c */
enum use { SEES = 1, READS = 2, WRITES = 4, REPLACES = 8, MAKES_FOLDER = 16 };
void journal_open(void);
void journal_use(const struct caller *caller, const struct place *place, int uses);
/* A folder is about to be renamed onto `target`, or exchanged with it. Both are noted already. */
void journal_replace(const struct place *target, const struct place *exchanged);
void journal_listing(const struct caller *caller, const struct place *folder, struct listing listing);

/* answers.c */
long answer(const struct request *request);
