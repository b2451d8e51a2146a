/* How long an x86-64 instruction is, and whether it is one at which threads should change places. */
#include "../shim.h"

/*
 * What follows each opcode. m is a ModRM byte with its address, and a capital is one with an immediate after it. Immediates
 * are b for 1 byte, w for 2, e for 3, d for 4, o for 8, z for 2 or 4, and v for 2, 4 or 8. f and F have one only for `test`.
 */
static const char one_byte[] = "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx"
                               "xxxxxxxxxxxxxxxx" "................" "xxxmxxxxzZbB...." "bbbbbbbbbbbbbbbb"
                               "BZxBmmmmmmmmmmmm" "..........x....." "oooo....bz......" "bbbbbbbbvvvvvvvv"
                               "BBw.xxBZe.w..bx." "mmmmxxx.mmmmmmmm" "bbbbbbbbddxb...." "x.xx..fF......mm";
static const char two_byte[] = "mmmmx.....x.xm.x" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.xxxxxxxx"
                               "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmxxmmmm"
                               "dddddddddddddddd" "mmmmmmmmmmmmmmmm" "...mBmxx...mBmmm" "mmmmmmmmmmBmmmmm"
                               "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";

static bool is_prefix(unsigned char byte) {
  return (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 || byte == 0xf0 || (byte & 0xfe) == 0xf2;
}

static int address_length(const unsigned char *modrm) {
  int mod = modrm[0] >> 6, base = modrm[0] & 7;
  if (mod == 3) return 1;
  bool has_index = base == 4;
  if (has_index) base = modrm[1] & 7;
  return 1 + has_index + (mod == 1 ? 1 : mod == 2 || base == 5 ? 4 : 0);
}

static int immediate_length(char form, bool is_short, bool is_wide, int field) {
  int usual = is_short && !is_wide ? 2 : 4;
  switch (form) {
  case 'b': case 'B': return 1;
  case 'w': return 2;
  case 'e': return 3;
  case 'd': return 4;
  case 'o': return 8;
  case 'z': case 'Z': return usual;
  case 'v': return is_wide ? 8 : usual;
  case 'f': return field < 2;
  case 'F': return field < 2 ? usual : 0;
  default: return 0;
  }
}

struct instruction instruction_at(const unsigned char *start) {
  const unsigned char *at = start;
  bool is_short = false, is_locked = false;
  for (; is_prefix(*at) && at - start < 14; at++) is_short |= *at == 0x66, is_locked |= *at == 0xf0;
  bool is_wide = (*at & 0xf8) == 0x48;
  at += (*at & 0xf0) == 0x40;
  int map = 0;
  if (*at == 0x0f) map = at[1] == 0x38 ? 2 : at[1] == 0x3a ? 3 : 1, at += map == 1 ? 1 : 2;
  else if (*at == 0xc5) map = 1, at += 2;
  else if (*at == 0xc4 || *at == 0x62) map = 8 | (at[1] & 7), at += *at == 0xc4 ? 3 : 4;
  unsigned char opcode = *at++;
  char form = map == 0 ? one_byte[opcode] : (map & 7) == 1 ? two_byte[opcode] : (map & 7) == 2 ? 'm' : (map & 7) == 3 ? 'B' : 'x';
  if (form == 'x') return (struct instruction){0, PLAIN};
  bool has_modrm = form == 'm' || form == 'f' || (form >= 'A' && form <= 'Z'), is_in_memory = has_modrm && *at >> 6 != 3;
  int field = has_modrm ? *at >> 3 & 7 : 0;
  at += has_modrm ? address_length(at) : 0;
  at += immediate_length(form, is_short, is_wide, field);
  bool jumps = map == 0 ? (opcode & 0xf0) == 0x70 || opcode == 0xeb || opcode == 0xe9 : map == 1 && form == 'd';
  enum instruction_kind kind = PLAIN;
  if (is_locked || (map == 0 && (opcode & 0xfe) == 0x86 && is_in_memory)) kind = ATOMIC;
  else if (at - start == 2 && start[0] == 0xf3 && opcode == 0x90) kind = PAUSE;
  else if (map == 0 && (opcode == 0xe8 || (opcode == 0xff && field == 2))) kind = CALL;
  else if (jumps && at[-1] & 0x80) kind = LOOP;
  return (struct instruction){at - start, kind};
}
