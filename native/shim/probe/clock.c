/* Gives chosen callers another time than the shim's. For them, too, it never goes back. */
#include "probe.h"

#define DAY (86400 * SECOND)
/* Well within a step, so that a loop still sleeps between two. */
#define GENTLE_LEAD_MAX (10 * MS)
#define READ_TAKES_MAX (40 * MS)
/* The wall clock gains this with each step, so that a run sees every hour and every weekday. */
#define WALL_GAIN (DAY / 24 * 7 + 13 * 60 * SECOND)
enum { WALL_GAIN_STEPS = 100000 };

static int64_t varied_time(uint32_t site, int64_t time, bool is_wall) {
  static atomic_int mutex;
  static int64_t starts[2], latest[2];
  mutex_lock(&mutex);
  if (starts[is_wall] == 0) starts[is_wall] = time;
  if (plan.is_gentle) {
    time = larger(latest[is_wall], time + draw(site) % GENTLE_LEAD_MAX);
  } else {
    /* It runs 1.5 to 4 times as fast, on another day, and each read takes a while. */
    time += (time - starts[is_wall]) / 16 * (8 + mix(plan.seed) % 40);
    if (is_wall) time += mix(~plan.seed) % (400 * DAY) + smaller(larger(current_step(), 0), WALL_GAIN_STEPS) * WALL_GAIN;
    time = larger(latest[is_wall], time) + draw(site) % READ_TAKES_MAX;
  }
  latest[is_wall] = time;
  mutex_unlock(&mutex);
  return time;
}

int64_t probe_clock_offset(int64_t time, bool is_wall) {
  uint32_t site = varied_site(CLOCK_READ);
  return site ? varied_time(site, time, is_wall) - time : 0;
}
