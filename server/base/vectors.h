// Vector instructions that are chosen at run time, so that one binary runs on
// any x86-64. Every path is compiled from one source, with no fused or
// reordered arithmetic, and so gives the same bits.

#ifndef TILEPLAN_SERVER_BASE_VECTORS_H_
#define TILEPLAN_SERVER_BASE_VECTORS_H_

#include <atomic>

namespace tileplan {

inline bool HasAvx2() {
#ifdef __x86_64__
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2");
#else
  return false;
#endif
}

// Tests clear it, to compare the paths.
inline std::atomic<bool> uses_avx2 = HasAvx2();

namespace vectors_internal {

#ifdef __x86_64__
template <typename Work>
[[gnu::flatten, gnu::target("avx2")]] auto WithAvx2(Work work) {
  return work();
}
#endif

template <typename Work>
[[gnu::flatten]] auto Portably(Work work) {
  return work();
}

}  // namespace vectors_internal

// Calls `work`, and all that can be inlined into it, on the best path.
template <typename Work>
auto Vectorized(Work work) {
#ifdef __x86_64__
  if (uses_avx2.load(std::memory_order_relaxed))
    return vectors_internal::WithAvx2(work);
#endif
  return vectors_internal::Portably(work);
}

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_VECTORS_H_
