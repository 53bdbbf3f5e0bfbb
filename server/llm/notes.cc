#include "server/llm/notes.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/llm/gemms.h"
#include "server/llm/launch.h"

namespace tileplan::llm {
namespace {

using Notes = std::vector<std::string>;

bool Stores(const Model& model, DataType type) {
  return std::ranges::any_of(model.matrices, [&](const Matrix& matrix) {
    return matrix.scheme.weight_type == type;
  });
}

void AssumeOfMemory(const Model& model, const Deployment& deployment,
                    Notes& notes) {
  notes.push_back(
      deployment.reserved_bytes == 0
          ? "Activations, graphs and communication buffers are of unknown "
            "size and are not counted, so the KV capacity is an upper bound."
          : absl::StrFormat("Activations, graphs and communication buffers "
                            "take the %d bytes reserved for them.",
                            deployment.reserved_bytes));
  if (deployment.device.figures.memory_bytes == 0) {
    notes.emplace_back(
        "The device gives no memory_bytes, so what fits is unknown.");
  }
  if (!model.cache_is_known) {
    notes.emplace_back(
        "The size of this model's KV cache is unknown, so only its weights are "
        "checked against the memory.");
  }
  if (std::ranges::count(model.buffers, Buffer::Kind::kStateBytes,
                         &Buffer::kind) > 0) {
    notes.emplace_back(
        "The KV capacity leaves room for the recurrent state of one sequence. "
        "Each further sequence needs its own.");
  }
  if (model.prefers_fp8_cache && !deployment.fp8_cache) {
    notes.emplace_back("The KV cache is FP8, as the checkpoint asks.");
  }
  if (Stores(model, DataType::kF4)) {
    notes.push_back(absl::StrFormat(
        "MXFP4 experts are padded to multiples of %d. That varies with the "
        "engine's backend and release.",
        Mxfp4Alignment(model, deployment)));
  }
}

void AssumeOfKernels(const Model& model, const Deployment& deployment,
                     Notes& notes) {
  notes.emplace_back(
      "Times are predicted, and are of GEMMs alone: attention and the network "
      "are not timed.");
  if (model.routing.expert_count > 0) {
    notes.emplace_back(
        "Tokens reach every expert equally often. Real routing is skewed.");
  }
  if (InfoOf(deployment.device.arch).is_nvidia) {
    notes.emplace_back(
        "Kernels are chosen by the engine's rules for ROCm. On NVIDIA it may "
        "prefer DeepGEMM, CUTLASS or Marlin, which read no config.");
  } else if (!deployment.aiter) {
    notes.emplace_back(
        "aiter is off, as in the engine's source. AMD's guide and SGLang's "
        "ROCm image turn it on; if yours does, plan with aiter.");
  }
  if (deployment.engine == Engine::kSglang) {
    notes.emplace_back(
        "SGLang's rules come from its source. Only vLLM's were checked against "
        "models that the engine built.");
  }
}

void WarnOfExperts(const Model& model, const Deployment& deployment,
                   const std::vector<Weight>& weights, Notes& notes) {
  const auto refined =
      std::ranges::find(weights, true, &Weight::refined_blocks);
  if (refined != weights.end()) {
    notes.push_back(absl::StrFormat(
        "The experts' scale blocks shrink to %d. That needs a recent engine "
        "(vLLM 0.35.0 and SGLang 1.0.1 do it) and the Triton MoE kernel.",
        refined->scheme.block_n));
  }
  const int64_t count = model.routing.expert_count;
  const int64_t parts = ExpertPartCount(deployment);
  if (count > 0 && count < parts) {
    notes.push_back(absl::StrFormat(
        "%d ranks share %d experts, so some hold none. It is not confirmed "
        "that those ranks load.",
        parts, count));
  } else if (!Divides(parts, count)) {
    notes.push_back(absl::StrFormat(
        "%d ranks share %d experts unevenly. Load balancing (EPLB) and some "
        "models refuse that.",
        parts, count));
  }
}

}  // namespace

Notes AssumptionsOf(const Model& model, const Deployment& deployment) {
  Notes notes = model.assumptions;
  AssumeOfMemory(model, deployment, notes);
  AssumeOfKernels(model, deployment, notes);
  return notes;
}

Notes WarningsOf(const Model& model, const Deployment& deployment,
                 const std::vector<Weight>& weights, const Memory& memory) {
  Notes notes;
  WarnOfExperts(model, deployment, weights, notes);
  if (VisionTowerResists(model, deployment)) {
    notes.push_back(absl::StrFormat(
        "The engine also builds the vision tower, whose %d heads these ranks "
        "cannot share. %s",
        *model.vision_head_count,
        model.habits.can_replicate_vision_tower
            ? "It must be kept whole on each rank."
            : "vLLM refuses that, so only a text-only checkpoint will load."));
  }
  if (deployment.layout.data_parallel_attention &&
      !model.habits.sglang_data_parallel_attention) {
    notes.push_back(
        absl::StrCat("SGLang 1.0.1 has no data-parallel attention "
                     "for ",
                     model.type, "."));
  }
  if (Stores(model, DataType::kF8) &&
      !HasFp8Instructions(deployment.device.arch)) {
    notes.push_back(absl::StrCat(
        InfoOf(deployment.device.arch).name,
        " has no FP8 instructions. The engine must widen the weights as it "
        "multiplies, and may refuse to."));
  }
  if (memory.fits == true && !deployment.max_sequence_tokens &&
      memory.kv_token_count && memory.kv_token_count < model.max_positions) {
    notes.push_back(absl::StrFormat(
        "The KV cache holds less than the model's longest sequence, of %d "
        "tokens, so the engine needs a lower limit.",
        *model.max_positions));
  }
  return notes;
}

}  // namespace tileplan::llm
