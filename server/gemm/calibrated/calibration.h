// What the model has learnt: constants, and problems that were run on a GPU.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_CALIBRATION_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_CALIBRATION_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/gemm/calibrated/constants.h"
#include "server/gemm/kernels/target.h"

namespace tileplan::calibrated {

struct ConstantSet {
  Constants values;
  Evidence evidence = Evidence::kOtherArchitecture;
};

using ConstantSets = std::map<std::string, ConstantSet, std::less<>>;

inline constexpr char kSharedSet[] = "shared";

// The sets that can serve a kernel, such as "amd/triton" and
// "gfx942/triton_moe". The most particular one that exists applies, and
// kSharedSet if neither does.
struct Lineage {
  Lineage(Arch arch, Kernel kernel, const GemmFormat& format);

  std::string vendor;
  std::string own;
};

// `sets` has kSharedSet.
const ConstantSets::value_type& FindConstants(const ConstantSets& sets,
                                              const Lineage& lineage);

// Where a problem was run.
struct Board {
  // Fails for an architecture that the model does not know. A `cu_count` of 0
  // means the whole card.
  static absl::StatusOr<Board> Named(absl::string_view name, Arch arch,
                                     int64_t cu_count);

  Selection Select(Kernel kernel) const;

  bool operator==(const Board&) const = default;

  const Device* profile = nullptr;
  int64_t cu_count = 0;
};

struct Timing {
  KernelConfig config;  // With its warps, stages and split.
  double time_us = 0;
};

struct TimedProblem {
  Board board;
  Kernel kernel = Kernel::kTriton;
  Problem problem;
  std::vector<Timing> timings;  // Fastest first.
  std::vector<KernelConfig> failures;
};

// The config that an engine's tuner kept, with no word on how the others did.
struct Winner {
  Board board;
  Kernel kernel = Kernel::kTriton;
  Problem problem;
  ConfigKey config;
  bool from_32 = false;  // Its tuner tried no shorter side along M.
};

struct Calibration {
  ConstantSets constants;
  std::vector<TimedProblem> timed;
  std::vector<Winner> winners;
};

// The built-in one with a user's on top.
Calibration Merged(Calibration built_in, Calibration user);

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_CALIBRATION_H_
