/* The calls by which a server exits or panics. */
#include "../shim.h"

EXPORT void exit(int code) {
  crashes_note();
  REAL(exit)(code);
  __builtin_unreachable();
}

#ifdef __GLIBC__
EXPORT int _Unwind_RaiseException(void *exception) {
  crashes_note();
  return REAL(_Unwind_RaiseException)(exception);
}
#endif
