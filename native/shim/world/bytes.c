/* Growing buffers of MessagePack, and their way to sr-tape. */
#include "world.h"
#include <inttypes.h>

enum { PIECE_BYTES = 3 * 16384 };

void bytes_make_room(struct bytes *to, size_t size) {
  to->room = 2 * (to->size + size);
  to->start = realloc(to->start, to->room);
  if (!to->start) abort();
}

void bytes_add_text(struct bytes *to, const char *text, size_t size) {
  if (size < 32) bytes_add_head(to, 0xa0 | size, 0, 0);
  else bytes_add_head(to, 0xdb, size, 4);
  bytes_add(to, text, size);
}

void bytes_send(struct bytes *bytes, const char *kind, uint64_t step) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  static char line[PIECE_BYTES / 3 * 4 + 64];
  size_t size = bytes->size;
  /* Base64 takes three bytes at a time. */
  if (size > 0) bytes_add(bytes, "\0", 2);
  for (size_t sent = 0; sent < size && mode != OFF;) {
    char *next = line + sprintf(line, "world %s %" PRIu64 " ", kind, step);
    for (size_t end = smaller(sent + PIECE_BYTES, size); sent < end; sent += 3) {
      const uint8_t *three = (uint8_t *)bytes->start + sent;
      uint32_t bits = three[0] << 16 | three[1] << 8 | three[2];
      *next++ = digits[bits >> 18], *next++ = digits[bits >> 12 & 63], *next++ = digits[bits >> 6 & 63], *next++ = digits[bits & 63];
    }
    next -= sent > size ? sent - size : 0;
    *next++ = '\n';
    channel_send(line, next - line);
  }
  bytes->size = 0;
}
