// A named kernel on one device. Nothing here is fitted.

#ifndef TILEPLAN_SERVER_GEMM_KERNELS_TARGET_H_
#define TILEPLAN_SERVER_GEMM_KERNELS_TARGET_H_

#include <cstdint>
#include <string>
#include <utility>

#include "server/gemm/selector.h"

namespace tileplan::kernels {

// One CU of an architecture.
struct Core {
  Arch arch;
  int64_t register_kib;
  int64_t max_lane_registers;
  int64_t max_warps;
  int64_t lanes;
  int64_t full_rate_rows;  // Fewer cannot use the fastest instruction.
};

inline constexpr int64_t kSimdsPerCu = 4;
inline constexpr int64_t kInstructionSide = 16;

// Whether the architecture has figures of its own. The others borrow those of a
// relative, which serve for launch limits and not for times.
bool HasOwnCore(Arch arch);

// Whether no timing or tuned config of any kernel on it went into the model, so
// that its constants are those of older GPUs.
bool IsUncalibrated(Arch arch);

// Says so, to go beside times and configs.
std::string UncalibratedNote(Arch arch);

struct Target {
  explicit Target(const Selection& selection);  // It names a kernel.

  bool operator==(const Target&) const = default;

  template <typename H>
  friend H AbslHashValue(H hash, const Target& t) {
    return H::combine(std::move(hash), t.kernel, t.arch, t.cu_count,
                      t.lds_bytes, t.core_mhz, t.memory_gb_per_s,
                      t.copies_async, t.rates.at_16_bits, t.rates.at_8_bits,
                      t.rates.at_4_bits);
  }

  // Of one CU, on the wider of the two operands.
  int64_t FlopsPerCycle(const GemmFormat& format) const;

  Kernel kernel;
  Arch arch;
  const Core* core;
  bool is_nvidia;
  int64_t cu_count;  // That the kernel may use.
  int64_t lds_bytes;
  int64_t core_mhz;
  int64_t memory_gb_per_s;
  MatrixRates rates;
  // Triton then keeps a buffer for every stage, and not one fewer.
  bool copies_async;
  // For experts on AMD, unless the model is Origami, which sees no warps.
  bool tries_warps;
};

}  // namespace tileplan::kernels

#endif  // TILEPLAN_SERVER_GEMM_KERNELS_TARGET_H_
