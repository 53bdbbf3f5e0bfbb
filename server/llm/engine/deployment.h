// Where and how a model is served.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_DEPLOYMENT_H_
#define TILEPLAN_SERVER_LLM_ENGINE_DEPLOYMENT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "server/hardware/device.h"
#include "server/llm/engine/layout.h"
#include "server/llm/engine/rules.h"
#include "server/llm/model/model.h"

namespace tileplan::llm {

struct Deployment {
  const PlatformRules& Platform() const { return engine->On(device.arch); }

  Device device;
  const EngineRules* engine = nullptr;  // Required.
  std::string
      engine_version;  // As the user gave it. `engine` may be another's.
  Layout layout;
  int64_t gpus_per_node = 8;  // The device's, unless the user gave one.
  bool aiter = false;         // As asked. Ranks says whether it is on.
  std::optional<bool> aiter_moe;
  bool force_triton = false;
  std::optional<bool>
      fp8_cache;  // Unset follows the checkpoint and the engine.
  std::optional<double> memory_utilization;
  std::optional<int64_t> reserved_bytes;  // Unset means that it is estimated.
  std::optional<int64_t> max_sequence_tokens;
  std::optional<int64_t> max_sequences;
  std::optional<int64_t> max_batched_tokens;
  std::optional<int64_t> mxfp4_alignment;
  std::optional<int64_t> draft_tokens;
  std::string revision;  // Of the model, for the launch. May be empty.
};

// It is a word of a command, of a URL and of a path in the cache.
absl::Status CheckRevision(absl::string_view revision);

// Refuses what makes no sense. A layout that breaks a rule passes.
absl::Status CheckDeployment(const Model& model, const Deployment& deployment);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_DEPLOYMENT_H_
