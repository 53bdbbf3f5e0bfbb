// The GEMMs that an engine launches for a rank's weights, and on which kernels.

#ifndef TILEPLAN_SERVER_LLM_GEMMS_H_
#define TILEPLAN_SERVER_LLM_GEMMS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "server/gemm/problem.h"
#include "server/llm/deployment.h"
#include "server/llm/weights.h"

namespace tileplan::llm {

// What runs a GEMM on ROCm, as vLLM 0.35.0 and SGLang 1.0.1 choose.
enum class Backend : uint8_t {
  kTritonMoe,       // Reads a JSON folder that a variable names.
  kTritonMxfp4Moe,  // Reads no config.
  kTritonBlockFp8,  // Reads JSON inside the installed package.
  kBlas,            // hipBLASLt or cuBLAS, or hand-written kernels at small M.
  kAiter,           // Mostly prebuilt kernels, picked from tuned CSV files.
  kAiterMoe,
  kWeightOnly,  // The engine's own kernel for narrow weights; reads no config.
};

// Whether the engine would launch a tile config that tileplan picked.
inline bool TakesConfig(Backend backend) {
  return backend == Backend::kTritonMoe || backend == Backend::kTritonBlockFp8;
}

// How a config gets to the backend, or why none does.
absl::string_view ConfigNote(Backend backend, Engine engine);

enum class Phase : uint8_t { kBoth, kPrefill, kDecode };

struct Gemm {
  std::string name;  // Its weight's, or "experts" for w13 and w2 together.
  Role role = Role::kAttention;
  // As launched: padded, and in the device's flavour of FP8. m is 0. For
  // experts, n is one expert's width and k the size of its input.
  Problem problem;
  Scheme scheme;  // For experts, w13's.
  bool bias = false;
  int64_t layer_count = 0;
  Backend backend = Backend::kBlas;
  Phase phase = Phase::kBoth;
};

bool HasFp8Instructions(Arch arch);

std::vector<Gemm> GemmsOf(const Model& model, const Deployment& deployment,
                          const std::vector<Weight>& weights);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_GEMMS_H_
