// The GEMMs that an engine launches for a rank's weights, and on which kernels.

#ifndef TILEPLAN_SERVER_LLM_TIMING_GEMMS_H_
#define TILEPLAN_SERVER_LLM_TIMING_GEMMS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "server/gemm/problem.h"
#include "server/llm/engine/ranks.h"
#include "server/llm/placement/weights.h"

namespace tileplan::llm {

inline constexpr int64_t kMaxTokenCount = 131072;

enum class Phase : uint8_t { kBoth, kPrefill, kDecode };

struct Gemm {
  std::string name;  // Its weight's, or "experts" for w13 and w2 together.
  Role role = Role::kAttention;
  // As launched: padded, and in the device's flavour of FP8. m is 0. For
  // experts, n is one expert's width and k the size of its input.
  Problem problem;
  Format format;  // For experts, w13's.
  bool bias = false;
  int64_t layer_count = 0;
  const BackendInfo* backend = nullptr;
  Phase phase = Phase::kBoth;
  // Under emulation: what runs the 16-bit GEMM, and the bytes that a step first
  // reads and writes to widen the weights.
  const BackendInfo* plain_backend = nullptr;
  int64_t widening_bytes = 0;
};

std::vector<Gemm> GemmsOf(const Ranks& ranks,
                          const std::vector<Weight>& weights);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_TIMING_GEMMS_H_
