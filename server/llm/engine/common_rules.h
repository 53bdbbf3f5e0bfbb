// What vLLM and SGLang do alike, since one took the code from the other.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_COMMON_RULES_H_
#define TILEPLAN_SERVER_LLM_ENGINE_COMMON_RULES_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/llm/engine/ranks.h"
#include "server/llm/engine/rules.h"

namespace tileplan::llm {

inline constexpr int64_t kMiB = int64_t{1} << 20;
inline constexpr int64_t kGiB = int64_t{1} << 30;

// Capped far beyond any GPU, so that sums cannot overflow.
inline int64_t WholeBytes(double bytes) {
  return static_cast<int64_t>(std::min(bytes, 0x1p56));
}

// Each engine's first release starts from these.
EngineRules CommonRules();

inline bool IsNvidia(const Ranks& ranks) {
  return InfoOf(ranks.arch).is_nvidia;
}

// Hopper is 9, and Blackwell 10 and 12. 0 on AMD's GPUs.
inline int GenerationOf(const Ranks& ranks) {
  return InfoOf(ranks.arch).generation;
}

// Whether some matrix passes the test.
template <typename Test>
bool AnyMatrix(const Model& model, Test test) {
  return std::ranges::any_of(model.matrices, test);
}

// `bytes_of` is of one copy, and a rank has one for each layer and expert.
double SumOverMatrices(const Ranks& ranks, const Layers& held,
                       double (*bytes_of)(const Ranks& ranks,
                                          const Matrix& matrix));

// Marlin gives each row of a block of FP8 a 16-bit scale of its own.
double MarlinScaleBytes(const Ranks& ranks, const Matrix& matrix, int64_t n,
                        int64_t k);

// What an MXFP4 expert gains for OpenAI's Triton kernel on sm90: a padded copy
// of its scales, and biases in float32.
double HopperMxfp4Bytes(int64_t n, int64_t k, bool frees_scales);

// Without aiter.
Backend RocmDenseBackend(const GemmKind& gemm);
Backend RocmExpertBackend(const Ranks& ranks, const GemmKind& gemm);

// Those for the cache's type, quantising at load, forcing Triton and the
// stages' layers. `fp8_name` is for an FP8 cache, and `is_fp8_unasked` whether
// the engine would choose one.
void AddCommonFlags(const Ranks& ranks, const char* fp8_name,
                    bool is_fp8_unasked, Flags& flags,
                    std::vector<std::string>& environment);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_COMMON_RULES_H_
