#ifndef TILEPLAN_SERVER_BASE_HEAP_H_
#define TILEPLAN_SERVER_BASE_HEAP_H_

#include <malloc.h>

namespace tileplan {

// glibc gives a large call's memory back to the kernel, and the next call then
// spends a tenth of its time on page faults. Call it before starting a thread.
inline void KeepFreedMemory() {
#ifdef __GLIBC__
  constexpr int kReplyBytes = 4 << 20;  // The most, by default.
  mallopt(M_MMAP_THRESHOLD, kReplyBytes);
  mallopt(M_TRIM_THRESHOLD, 2 * kReplyBytes);
#endif
}

// After freeing much that will not be wanted again.
inline void ReturnFreedMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_HEAP_H_
