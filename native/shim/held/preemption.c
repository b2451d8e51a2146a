/*
 * Free threads can change places anywhere, and not only where they wait. So each stirred step puts breakpoints on some of
 * the program's calls, loops and atomic instructions, and the first thread to reach one goes last. A timer would not repeat.
 */
#include "../shim.h"
#include <ucontext.h>

void (*on_place)(struct code_place *place);
bool lists_places;

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(WITH_WORLD) && !defined(__SANITIZE_THREAD__)
enum { CALLERS_MAX = 64 };

static bool has_armed, follows_operations;
/* A followed operation runs with its breakpoint lifted, up to one on the next instruction. */
static PER_THREAD struct code_place *lifted;
static PER_THREAD unsigned char next_byte;

static unsigned following_of(const struct code_place *place) {
  return follows_operations && (place->kind == ATOMIC || place->is_operation) ? IS_FOLLOWED : 0;
}

static void arm(struct code_place *place) {
  /* From every other place to one in 256, and atomic instructions four times as often. */
  int rarity = larger(1, 1 + turns.seed / 8 % 8 - (place->kind == ATOMIC ? 2 : 0));
  /* Where the order of listed functions is to tell which of them matter, each must often be held up while the rest go on. */
  if (lists_places) rarity = place->is_listed ? 1 : 0;
  bool preempts = turns.is_stirred && rarity > 0 && mix(turns.seed ^ place->offset) % (UINT64_C(1) << rarity) == 0;
  unsigned uses = (preempts ? PREEMPTS : 0) | following_of(place) | (place->is_listed ? IS_LISTED : 0);
  code_set_uses(place, !is_preempting ? 0 : place->kind == PAUSE ? YIELDS : uses);
}

struct code_place *preemption_read(const unsigned char *address) {
  int64_t function = code_function_at(address);
  for (uint32_t count = function < 0 ? 0 : code_read_function(function); count > 0; count--) arm(&code.places[code.place_count - count]);
  return code_place_at(address);
}

void preemption_arm_anew(void) {
  bool arms = turns.is_stirred || follows_operations || on_place;
  for (uint32_t index = 0; index < code.place_count && (arms || has_armed || !is_preempting); index++) arm(&code.places[index]);
  has_armed = arms;
}

void preemption_follow(bool follows) {
  if (follows == follows_operations) return;
  follows_operations = follows;
  for (struct code_place *place = code.places; is_preempting && place < code.places + code.place_count; place++)
    code_set_uses(place, (place->uses & ~IS_FOLLOWED) | following_of(place));
}

static void end_operation(unsigned char *address) {
  struct code_place *place = lifted;
  lifted = NULL;
  *address = next_byte;
  if (place->uses) code.start[place->offset] = BREAKPOINT;
  /* Where the place is a function's entry, the operation is still to come. */
  if (place->kind == ATOMIC) scheduler_offer_turn(AFTER_OPERATION);
}

/* Gives how many bytes to go on after. */
static int reach(struct code_place *place, unsigned char *address, bool may_switch) {
  unsigned uses = place->uses;
  if (uses & YIELDS && may_switch) return scheduler_yield(), place->length;
  code_set_uses(place, takes_turns ? uses & (IS_FOLLOWED | YIELDS) : 0);
  if (uses & YIELDS) return place->length;
  if (uses & IS_LISTED && may_switch) on_place(place);
  if (uses & PREEMPTS && may_switch && turns.is_stirred) scheduler_offer_turn(AT_PREEMPTION);
  if (place->uses & IS_FOLLOWED && may_switch) scheduler_offer_turn(AT_OPERATION);
  if (!(place->uses & IS_FOLLOWED)) return 0;
  if (!may_switch) return code_set_uses(place, 0), 0;
  lifted = place, next_byte = address[place->length];
  *address = place->own_byte, address[place->length] = BREAKPOINT;
  return 0;
}

static void on_breakpoint(int number, siginfo_t *cause, void *context) {
  greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  unsigned char *address = (unsigned char *)*next - 1;
  bool was_in_shim = is_in_shim, is_ours = cause->si_code == SI_KERNEL;
  int saved = errno;
  /* The shim's own code may be about to take the lock. */
  was_in_shim |= !is_ours && stack_is_ours(address);
  if (!was_in_shim) lock();
  bool may_switch = !was_in_shim && takes_turns && self && turn == self;
  enum spin spin = spins_follow(cause, context, may_switch && !lifted);
  *next -= is_ours;
  struct code_place *place = is_ours ? code_place_at(address) : NULL;
  if (spin != NO_CHECK) spin == SPINS ? scheduler_yield() : (void)0;
  else if (lifted && address == code.start + lifted->offset + lifted->length) end_operation(address);
  else if (place && place->own_byte != BREAKPOINT) *next += reach(place, address, may_switch);
  else if (is_ours && code_is_entry(address)) preemption_read(address);
  else REAL(signal)(number, SIG_DFL), raise(number);
  if (!was_in_shim) unlock();
  errno = saved;
}

static bool is_unused(int number) {
  struct sigaction theirs;
  return REAL(sigaction)(number, NULL, &theirs) == 0 && theirs.sa_handler == SIG_DFL;
}

static void take_signal(int number) {
  struct sigaction ours = {.sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
  sigset_t only;
  REAL(sigaction)(number, &ours, NULL);
  sigemptyset(&only), sigaddset(&only, number);
  REAL(pthread_sigmask)(SIG_UNBLOCK, &only, NULL);
}

void preemption_start(void) {
  static bool has_tried;
  if (has_tried || !takes_turns) return;
  has_tried = true;
  if (!is_unused(SIGTRAP) || !is_unused(SPIN_SIGNAL) || !code_open()) return;
  take_signal(SIGTRAP), take_signal(SPIN_SIGNAL);
  is_preempting = has_armed = true;
  on_debugger = preemption_stop;
  code_await_calls(true);
  /* The functions that led here will not be called again. */
  uint32_t callers[CALLERS_MAX];
  stack_start();
  for (int depth = stack_walk(callers, CALLERS_MAX); depth-- > 0;) preemption_read((unsigned char *)program_base + callers[depth]);
  if (on_place) on_place(NULL);
}

void preemption_stop(void) {
  if (!is_preempting) return;
  is_preempting = false;
  code_await_calls(false);
  preemption_arm_anew();
}
#else
struct code_place *preemption_read(const unsigned char *address) { return (void)address, NULL; }
void preemption_arm_anew(void) {}
void preemption_follow(bool follows) { (void)follows; }
void preemption_start(void) {}
void preemption_stop(void) {}
#endif
