// What the busiest rank runs in a forward pass, as plain figures. It is worked
// out once for a layout, and then timed for thousands of steps.

#ifndef TILEPLAN_SERVER_LLM_TIMING_RANK_WORK_H_
#define TILEPLAN_SERVER_LLM_TIMING_RANK_WORK_H_

#include <cstdint>
#include <limits>
#include <vector>

#include "server/llm/engine/ranks.h"
#include "server/llm/timing/kernel_times.h"

namespace tileplan::llm {

inline constexpr double kNoLimit = std::numeric_limits<double>::infinity();

// Which of a step's tokens reach a kernel.
struct Reach {
  bool has_all_groups =
      false;         // Else only those of the rank's data-parallel group.
  double share = 1;  // Of those.
};

struct LinearWork {
  LinearShape shape;
  double layer_count = 0;
  Reach reach;
};

struct ExpertWork {
  ExpertShape shape;
  double layer_count = 0;
  double fused_count = 0;  // Shared experts that run among them.
};

struct AttentionWork {
  double layer_count = 0;
  double span_tokens = kNoLimit;
  double token_bytes = 0;
  double prefill_madds = 0;  // These two are for one pair of tokens.
  double decode_madds = 0;
  bool is_latent = false;
  bool is_sparse = false;
  // Beyond its span it attends to summaries, up to `summary_limit` of them.
  double summaries_per_token = 0;
  double summary_limit = kNoLimit;
  // What an indexer reads, and multiplies, for each token of the context.
  double index_bytes = 0;
  double index_madds = 0;
};

struct StateWork {
  double layer_count = 0;
  double value_count = 0;
  double bytes = 0;
};

// Activations that ranks sum after a row-parallel weight.
struct ReductionWork {
  RankGroup group;
  double layer_count = 0;
  bool gathers_groups =
      false;  // Every group's tokens come in before, and go back after.
};

// Layers with each feature that brings small kernels of its own.
struct LayerCounts {
  double all = 0;
  double latent = 0;
  double indexed = 0;
  double stateful = 0;
  double block_scaled = 0;
  double expert = 0;
  double block_expert = 0;
};

// Through every stage, and without the layers for multi-token prediction.
struct RankWork {
  std::vector<LinearWork> linears;
  LinearWork head;
  std::vector<ExpertWork> experts;
  std::vector<AttentionWork> attention;
  std::vector<StateWork> states;
  std::vector<ReductionWork> reductions;
  LayerCounts layers;
  double token_bytes = 0;  // Of a token's activations.
  // What emulation reads and writes in each step, to widen the weights.
  double dense_widening_bytes = 0;
  double expert_widening_bytes = 0;

  double group_count = 1;  // Data-parallel groups that step together.
  double copy_count = 1;   // Those that do not.
  double stage_count = 1;
  double network_hop_count = 0;  // Between stages.
  double stage_imbalance = 1;    // The longest stage over the mean.
  double draft_tokens = 0;
  bool mixes_phases = false;
};

// `format` is as the engine multiplies it.
Multiply MultiplyOf(const Format& format, const Device& device);

// The layout is legal.
RankWork WorkOf(const Ranks& ranks);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_TIMING_RANK_WORK_H_
