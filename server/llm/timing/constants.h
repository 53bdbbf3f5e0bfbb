// The fitted constants of serving time. `./dev fit-serving` writes
// data/constants.json, and docs/sizing.md says from what. They are fitted
// together, so none is a fact by itself.

#ifndef TILEPLAN_SERVER_LLM_TIMING_CONSTANTS_H_
#define TILEPLAN_SERVER_LLM_TIMING_CONSTANTS_H_

#include <array>
#include <cstddef>
#include <utility>

#include "absl/strings/string_view.h"
#include "server/hardware/architecture.h"

namespace tileplan::llm {

// A `_memory` or `_flops` constant is the share of that peak which a kernel
// reaches. A `_kernels` constant is the small kernels that a feature adds to a
// layer, in units of a plain layer's.
// clang-format off
#define TILEPLAN_FOR_EACH_SERVING_CONSTANT(X)                                            \
  /* Fitted to the times of single kernels, and some then scaled to whole runs. */       \
  X(gemm_floor_us) X(gemm_depth_us) X(gemm_memory) X(gemm_memory_block)                  \
  X(gemm_flops_16) X(gemm_flops_8) X(gemm_flops_block) X(gemm_flops_4)                   \
  X(expert_floor_us) X(expert_memory) X(expert_memory_unpacked)                          \
  X(expert_flops_16) X(expert_flops_8) X(expert_flops_4) X(expert_row_passes)            \
  X(attention_floor_us) X(attention_memory) X(latent_memory) X(attention_flops)          \
  X(attention_edge_tokens) X(linear_floor_us) X(linear_memory) X(linear_flops)           \
  X(link_floor_us) X(link_peer_us) X(link_share)                                         \
  /* Fitted to whole runs: a step, */                                                    \
  X(step_us) X(request_us) X(layer_us) X(token_passes) X(evenness)                       \
  X(decode_attention_scale) X(latent_attention_scale) X(sparse_cost) X(index_cost)       \
  X(latent_kernels) X(sparse_kernels) X(block_kernels) X(linear_kernels)                 \
  X(expert_kernels) X(block_expert_kernels) X(mixed_launch_us) X(prefill_launch_us)      \
  /* and the loop around it. */                                                          \
  X(queue_share) X(wave_steps) X(admit_steps) X(front_us) X(front_token_us)              \
  /* The median error of the time per token, cross-validated, for the vendor. */         \
  X(typical_error)
// clang-format on

struct ServingConstants {
#define TILEPLAN_MEMBER(name) double name = 0;
  TILEPLAN_FOR_EACH_SERVING_CONSTANT(TILEPLAN_MEMBER)
#undef TILEPLAN_MEMBER
};

using ServingConstant = double ServingConstants::*;

inline constexpr std::pair<const char*, ServingConstant> kServingConstants[] = {
#define TILEPLAN_FIELD(name) {#name, &ServingConstants::name},
    TILEPLAN_FOR_EACH_SERVING_CONSTANT(TILEPLAN_FIELD)
#undef TILEPLAN_FIELD
};

// Those that have measured runs, and so a set of constants each.
inline constexpr std::array kMeasuredArchs = {Arch::kGfx942, Arch::kGfx950,
                                              Arch::kSm90, Arch::kSm100};

using ServingConstantSets = std::array<ServingConstants, kMeasuredArchs.size()>;

// The index of the measured architecture that is most like this one.
size_t NearestMeasured(Arch arch);

const ServingConstants& BuiltInConstants(Arch arch);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_TIMING_CONSTANTS_H_
