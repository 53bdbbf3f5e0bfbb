// Where and how a model is served, and how each engine deals it out to ranks.

#ifndef TILEPLAN_SERVER_LLM_DEPLOYMENT_H_
#define TILEPLAN_SERVER_LLM_DEPLOYMENT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/hardware/device.h"
#include "server/llm/model.h"

namespace tileplan::llm {

inline constexpr int64_t kMaxGpus = 1024;
inline constexpr int64_t kMaxTokenCount = 131072;

enum class Engine : uint8_t { kVllm, kSglang };

struct Layout {
  int64_t tensor_parallel = 1;
  int64_t pipeline_parallel = 1;
  int64_t data_parallel = 1;
  bool expert_parallel = false;
  int64_t expert_parallel_size = 0;  // SGLang only. 0 is every rank of a stage.
  // SGLang only. The data-parallel groups lie within the tensor-parallel one.
  bool data_parallel_attention = false;
  std::vector<int64_t> layer_partition;  // Empty means the engine's own.

  bool operator==(const Layout&) const = default;

  int64_t ReplicaCount() const {
    return data_parallel_attention ? 1 : data_parallel;
  }
  int64_t GpuCount() const {
    return tensor_parallel * pipeline_parallel * ReplicaCount();
  }
};

// "tp 16, pp 2, EP".
std::string ToString(const Layout& layout);

struct Deployment {
  Device device;
  Engine engine = Engine::kVllm;
  Layout layout;
  bool aiter = false;
  bool aiter_moe = false;         // Only with `aiter`.
  std::optional<bool> fp8_cache;  // Unset follows the checkpoint.
  // A little under vLLM's default of 0.92, as SGLang wants more left over. The
  // launch flags always pass it.
  double memory_utilization = 0.9;
  int64_t reserved_bytes = 0;
  std::optional<int64_t> max_sequence_tokens;
  std::optional<int64_t> mxfp4_alignment;
};

// Refuses what makes no sense. A layout that breaks a rule passes.
absl::Status CheckDeployment(const Model& model, const Deployment& deployment);

inline bool HasFp8Cache(const Model& model, const Deployment& deployment) {
  return deployment.fp8_cache.value_or(model.prefers_fp8_cache);
}

// The ranks of one stage that hold one set of experts between them.
int64_t ExpertRankCount(const Deployment& deployment);

// How many parts the set of experts is dealt into. 1 without EP.
int64_t ExpertPartCount(const Deployment& deployment);

// Whether each rank takes its own tokens to the experts.
bool IsSequenceParallel(const Model& model, const Deployment& deployment);

// How many ranks a weight of this role is cut across. 0 if the layout's own
// sizes do not divide each other.
int64_t WaysOf(Role role, const Model& model, const Deployment& deployment);

// The rest is for legal layouts.

struct Stage {
  int64_t first_layer = 0;
  int64_t layer_count = 0;  // With MTP layers.
};

std::vector<Stage> StagesOf(const Model& model, const Deployment& deployment);

// Ranks count through tensor, then pipeline, then data parallelism.
int64_t StageOfRank(const Layout& layout, int64_t rank);

// With any fused shared experts. No rank has more than rank 0.
int64_t ExpertsOnRank(const Model& model, const Deployment& deployment,
                      int64_t rank);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_DEPLOYMENT_H_
