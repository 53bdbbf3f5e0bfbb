// How a model is spread over GPUs.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_LAYOUT_H_
#define TILEPLAN_SERVER_LLM_ENGINE_LAYOUT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace tileplan::llm {

inline constexpr int64_t kMaxGpus = 1024;

struct Layout {
  int64_t tensor_parallel = 1;
  int64_t pipeline_parallel = 1;
  int64_t data_parallel = 1;
  bool expert_parallel = false;
  int64_t expert_parallel_size = 0;  // 0 is every rank of a stage.
  // The data-parallel groups lie within the tensor-parallel one.
  bool data_parallel_attention = false;
  std::vector<int64_t> layer_partition;  // Empty means the engine's own.

  bool operator==(const Layout&) const = default;

  int64_t ReplicaCount() const {
    return data_parallel_attention ? 1 : data_parallel;
  }
  // Within one replica.
  int64_t AttentionGroupCount() const {
    return data_parallel_attention ? data_parallel : 1;
  }
  int64_t GpuCount() const {
    return tensor_parallel * pipeline_parallel * ReplicaCount();
  }
};

// "tp 16, pp 2, EP".
std::string ToString(const Layout& layout);

// Reads that back, in any letter case and with or without spaces.
std::optional<Layout> ParseLayoutText(absl::string_view text);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_LAYOUT_H_
