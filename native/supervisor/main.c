/*
 * Usage: supervisor private|live FOLDER ORDER_SEED KEPT_BYTES_MAX PROGRAM [ARGUMENT...]
 * It tells sr-tape of the server's start and end in lines on descriptor 3. When that closes, it ends all that it started.
 */
#include "supervisor.h"
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* The server's copy of the listener is out of the way of its own descriptors. */
enum { CONTROL = 3, SERVERS_LISTENER = 900 };
/* From Linux 6.6: the caller's core is handed straight to us, and back. */
#define SET_LISTENER_FLAGS _IOW('!', 4, uint64_t)
enum { SYNC_WAKE_UP = 1 };

struct settings settings;
int listener;

static pid_t server;

/* Entries end with a NUL, and their first letter says what they are. */
static void read_plan(void) {
  char path[LONG_PATH], *entry = NULL, *folder = NULL;
  size_t room = 0;
  struct timespec time = {0};
  snprintf(path, sizeof path, "%s/plan", settings.folder);
  FILE *plan = fopen(path, "re");
  while (plan && getdelim(&entry, &room, 0, plan) > 0) {
    if (entry[0] == 'h') table_add(&hidden_paths, entry + 1);
    if (entry[0] == 'x') table_add(&exempt_paths, entry + 1);
    if (entry[0] == 't') time = time_of_text(entry + 1);
    if (entry[0] == 'd') date_copy(entry + 1, time), date_folder(entry + 1, time);
    if (entry[0] == 'o') originals_folder = allocated(strdup(entry + 1));
    if (entry[0] == 's') originals_offset = strtoll(entry + 1, NULL, 10);
    if (entry[0] == 'c') table_add(&content_paths, entry + 1);
    if (entry[0] == 'f') free(folder), folder = allocated(strdup(entry + 1));
    if (entry[0] == 'n' && folder) add_to_order(folder, entry + 1);
  }
  if (plan) fclose(plan);
  free(entry), free(folder);
}

/* Sends a descriptor, or with -1 receives one. */
static int pass_descriptor(int socket, int fd) {
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
  char byte = 0;
  struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  struct cmsghdr *header = CMSG_FIRSTHDR(&message);
  *header = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  memcpy(CMSG_DATA(header), &fd, sizeof fd);
  if ((fd < 0 ? recvmsg(socket, &message, MSG_CMSG_CLOEXEC) : sendmsg(socket, &message, 0)) != 1) return -1;
  memcpy(&fd, CMSG_DATA(header), sizeof fd);
  return fd;
}

static _Noreturn void refuse(const char *reason) {
  dprintf(CONTROL, "unable %s\n", reason);
  _exit(1);
}

static _Noreturn void become_server(int socket, char **command, const sigset_t *signals) {
  char number[16], go;
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigprocmask(SIG_SETMASK, signals, NULL);
  int fd = install_filter();
  if (fd < 0) refuse(fd == -EBUSY ? "another program already supervises its system calls" : "this system does not allow seccomp");
  if (pass_descriptor(socket, fd) < 0 || read(socket, &go, 1) != 1) _exit(1);
  /* By this, the shim sees whether a thread is only waiting for us. */
  snprintf(number, sizeof number, "%d", fcntl(fd, F_DUPFD, SERVERS_LISTENER));
  setenv("SR_TAPE_SUPERVISOR", number, 1);
  /* A container may refuse. The shim then moves the memory by the run's entropy. */
  if (getenv("SR_TAPE_HOLDS_ADDRESSES")) personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE);
  const char *libraries = getenv("SR_TAPE_PRELOAD");
  if (libraries) setenv("LD_PRELOAD", libraries, 1), unsetenv("SR_TAPE_PRELOAD");
  execvp(command[0], command);
  dprintf(CONTROL, "error %d\n", errno);
  _exit(127);
}

static void start_server(char **command, const sigset_t *signals) {
  int sockets[2];
  char byte;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0 || (server = fork()) < 0) refuse(strerror(errno));
  if (server == 0) close(sockets[0]), become_server(sockets[1], command, signals);
  close(sockets[1]);
  if ((listener = pass_descriptor(sockets[0], -1)) < 0) _exit(1);
  if (!kernel_can_reply()) refuse("it needs Linux 5.14 or later");
  if (read_memory(server, (uintptr_t)&settings, &byte, 1) != 1) refuse("this system does not let it read the server's memory");
  ioctl(listener, SET_LISTENER_FLAGS, SYNC_WAKE_UP);
  dprintf(CONTROL, "started %d\n", server);
  if (write(sockets[0], &byte, 1) != 1) _exit(1);
  close(sockets[0]);
}

void note_exit(pid_t pid, int status) {
  if (pid != server) return;
  if (WIFEXITED(status)) dprintf(CONTROL, "exit %d\n", WEXITSTATUS(status));
  else dprintf(CONTROL, "signal %d\n", WTERMSIG(status));
}

static void serve_one(void) {
  struct seccomp_notif question = {0};
  if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &question) != 0) return;
  struct request request = {question.id, call_numbered(question.data.nr), {0}, caller_of(question.pid)};
  memcpy(request.arguments, question.data.args, sizeof request.arguments);
  take_originals();
  reply(&request, answer(&request));
  if (request.call->action == EXEC) forget_callers();
}

/* Orphans come to us, whatever they do to their session or their environment. */
static void end_descendants(void) {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
  for (FILE *children; (children = fopen(path, "re"));) {
    for (pid_t pid; fscanf(children, "%d", &pid) == 1;) kill(pid, SIGKILL);
    fclose(children);
    if (wait(NULL) < 0) return;
  }
  kill(-server, SIGKILL);
}

int main(int count, char **arguments) {
  sigset_t all, before, child;
  if (count < 6) return 2;
  settings = (struct settings){strcmp(arguments[1], "private") == 0, arguments[2], NULL, getcwd(NULL, 0),
                               strtoull(arguments[3], NULL, 16), strtoll(arguments[4], NULL, 10)};
  if (asprintf(&settings.copies, "%s/copies", settings.folder) < 0 || !settings.start) refuse(strerror(errno));
  fcntl(CONTROL, F_SETFD, FD_CLOEXEC);
  sigfillset(&all), sigemptyset(&child), sigaddset(&child, SIGCHLD);
  sigprocmask(SIG_SETMASK, &all, &before);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  start_server(arguments + 5, &before);
  /* sr-tape takes the end of these for the end of the server's output. */
  dup2(STDIN_FILENO, STDOUT_FILENO), dup2(STDIN_FILENO, STDERR_FILENO);
  umask(0);
  read_plan();
  journal_open();
  originals_open();
  struct pollfd events[] = {{CONTROL, POLLIN, 0}, {listener, POLLIN, 0}, {signalfd(-1, &child, SFD_CLOEXEC), POLLIN, 0}};
  while (poll(events, 3, -1) < 0 || !events[0].revents) {
    struct signalfd_siginfo signal;
    int status;
    if (events[1].revents & POLLIN) serve_one();
    else if (events[1].revents) events[1].fd = -1;
    if (!events[2].revents || read(events[2].fd, &signal, sizeof signal) < 0) continue;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) note_exit(pid, status);
    if (pid < 0) dprintf(CONTROL, "empty\n");
  }
  end_descendants();
  return 0;
}
