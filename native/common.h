/* What the shim and the supervisor share. */
#include <stdint.h>

/* The supervisor passes over a call whose descriptor has this in its upper half, which the kernel ignores. */
#define OWN_CALL_MARK 0x73725470
#define AS_OWN_CALL(fd) ((long)((uint64_t)OWN_CALL_MARK << 32 | (uint32_t)(fd)))

/* The finaliser of SplitMix64. */
static inline uint64_t mix(uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

static inline uint64_t mix_text(uint64_t bits, const char *text) {
  while (*text) bits = mix(bits ^ (unsigned char)*text++);
  return mix(bits);
}
