// Where and how a model is served.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_DEPLOYMENT_H_
#define TILEPLAN_SERVER_LLM_ENGINE_DEPLOYMENT_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "server/hardware/device.h"
#include "server/llm/engine/layout.h"
#include "server/llm/engine/rules.h"
#include "server/llm/model/model.h"

namespace tileplan::llm {

struct Deployment {
  const PlatformRules& Platform() const { return engine->On(device.arch); }

  double MemoryUtilization() const {
    return memory_utilization.value_or(engine->launch.memory_utilization);
  }

  int64_t Mxfp4Multiple(const Model& model) const {
    return mxfp4_alignment.value_or(
        engine->weights.mxfp4_multiple(model.activation, device.arch));
  }

  bool HasFp8Cache(const Model& model) const {
    return fp8_cache.value_or(model.prefers_fp8_cache);
  }

  Device device;
  const EngineRules* engine = nullptr;  // Required.
  Layout layout;
  bool aiter = false;
  bool aiter_moe = false;         // Only with `aiter`.
  std::optional<bool> fp8_cache;  // Unset follows the checkpoint.
  std::optional<double> memory_utilization;
  int64_t reserved_bytes = 0;
  std::optional<int64_t> max_sequence_tokens;
  std::optional<int64_t> mxfp4_alignment;
};

// Refuses what makes no sense. A layout that breaks a rule passes.
absl::Status CheckDeployment(const Model& model, const Deployment& deployment);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_DEPLOYMENT_H_
