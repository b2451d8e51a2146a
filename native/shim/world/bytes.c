/* Growing buffers of MessagePack, and their way to sr-tape. */
#include "world.h"
#include <inttypes.h>

enum { PIECE_BYTES = 3 * 2700 };

void bytes_add(struct bytes *to, const void *from, size_t size) {
  if (size == 0) return;
  if (to->size + size > to->room) {
    to->room = 2 * (to->size + size);
    to->start = realloc(to->start, to->room);
    if (!to->start) abort();
  }
  memcpy(to->start + to->size, from, size);
  to->size += size;
}

void bytes_add_head(struct bytes *to, uint8_t marker, uint64_t number, int size) {
  uint8_t head[9] = {marker};
  for (int index = 0; index < size; index++) head[size - index] = number >> 8 * index;
  bytes_add(to, head, 1 + size);
}

void bytes_add_number(struct bytes *to, uint64_t number) {
  if (number < 0x80) bytes_add_head(to, number, 0, 0);
  else if (number <= UINT16_MAX) bytes_add_head(to, 0xcd, number, 2);
  else if (number <= UINT32_MAX) bytes_add_head(to, 0xce, number, 4);
  else bytes_add_head(to, 0xcf, number, 8);
}

void bytes_add_array(struct bytes *to, size_t count) {
  if (count < 16) bytes_add_head(to, 0x90 | count, 0, 0);
  else bytes_add_head(to, 0xdd, count, 4);
}

void bytes_add_text(struct bytes *to, const char *text, size_t size) {
  if (size < 32) bytes_add_head(to, 0xa0 | size, 0, 0);
  else bytes_add_head(to, 0xdb, size, 4);
  bytes_add(to, text, size);
}

void bytes_send(struct bytes *bytes, const char *kind, uint64_t step) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  static char base64[PIECE_BYTES / 3 * 4 + 1];
  for (size_t sent = 0; sent < bytes->size && mode != OFF;) {
    int length = 0, bit_count = 0;
    uint32_t bits = 0;
    for (size_t end = smaller(sent + PIECE_BYTES, bytes->size); sent < end; sent++) {
      bits = bits << 8 | (uint8_t)bytes->start[sent];
      for (bit_count += 8; bit_count >= 6; bit_count -= 6) base64[length++] = digits[bits >> (bit_count - 6) & 63];
    }
    if (bit_count > 0) base64[length++] = digits[bits << (6 - bit_count) & 63];
    channel_tell("world %s %" PRIu64 " %.*s\n", kind, step, length, base64);
  }
  bytes->size = 0;
}
