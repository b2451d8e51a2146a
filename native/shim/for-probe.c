/* What the probe, in runtime/probe, needs of the shim. */
#include "shim.h"

int64_t sr_tape_step(void) { return is_connected && mode != OFF ? (int64_t)steps : -1; }

void sr_tape_take_turn(int64_t rank) {
  if (holds_waits()) wait_for(&(struct wait){.deadline = rank - SECOND, .is_passive = true, .is_turn = true});
}

void sr_tape_before_exec(void) { show_to_children(); }
