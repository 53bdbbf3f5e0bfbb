#include "server/llm/placement/warnings.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/gemm/kernels/target.h"
#include "server/llm/engine/catalog/catalog.h"
#include "server/llm/placement/fit.h"
#include "server/llm/placement/format_warnings.h"

namespace tileplan::llm {
namespace {

using Warnings = std::vector<std::string>;

double InGib(int64_t bytes) { return Real(bytes) / 0x1p30; }

void WarnOfExperts(const Ranks& ranks, const std::vector<Weight>& weights,
                   Warnings& notes) {
  const auto refined =
      std::ranges::find(weights, true, &Weight::refined_blocks);
  if (refined != weights.end()) {
    notes.push_back(absl::StrFormat(
        "The experts' scale blocks shrink to %d. That needs the Triton MoE "
        "kernel, and older releases of the engine refuse it.",
        refined->format.block_n));
  }
  const int64_t count = ranks.model.routing.expert_count;
  const int64_t parts = ranks.expert_part_count;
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

void WarnOfLayout(const Ranks& ranks, Warnings& notes) {
  const Model& model = ranks.model;
  const EngineRules& engine = ranks.engine;
  const Layout& layout = ranks.layout;
  if (ranks.TowerResists()) {
    notes.emplace_back(
        "These ranks cannot share the vision tower evenly, so each keeps it "
        "whole.");
  }
  if (layout.data_parallel_attention &&
      engine.layout.never_split_attention.Has(model)) {
    notes.push_back(absl::StrCat(engine.name, " ", engine.release,
                                 " has no data-parallel attention for ",
                                 model.type, "."));
  }
  if (!engine.layout.replicas_span_nodes && layout.ReplicaCount() > 1 &&
      ranks.NodeCount() > 1) {
    const int64_t server_count =
        std::min(layout.ReplicaCount(), ranks.NodeCount());
    notes.push_back(absl::StrFormat(
        "These are %d separate servers, which need a router in front.%s",
        server_count,
        server_count < ranks.NodeCount()
            ? " For each, $HEAD_NODE_ADDRESS is that of its own node with "
              "--node-rank 0."
            : ""));
  }
  if (ranks.has_wide_experts) {
    notes.emplace_back(
        "Tokens go only to their experts' ranks, which needs the all-to-all "
        "library that the launch names, and RDMA between the nodes.");
  }
}

void WarnOfKernels(const Ranks& ranks, Warnings& notes) {
  const Model& model = ranks.model;
  if (ranks.aiter && !ranks.deployment.aiter) {
    notes.push_back(absl::StrCat("The launch turns aiter on, as this ",
                                 ranks.has_wide_experts ? "layout" : "model",
                                 " needs it on this GPU."));
  }
  if (Stores(model, StoredType::kFp8) && !InfoOf(ranks.arch).has_fp8) {
    notes.push_back(absl::StrCat(
        InfoOf(ranks.arch).name,
        " has no FP8 instructions. The engine must widen the weights as it "
        "multiplies, and may refuse to."));
  }
  if (model.table_layers.any() && !ranks.engine.holdings.holds_tables) {
    notes.push_back(absl::StrFormat(
        "The engram tables take %.0f GiB of the host's memory, "
        "beside what is counted here.",
        InGib(CountOf(model.table_layers) * model.table_bytes)));
  }
  if (NeedsOwnCode(ranks)) {
    notes.emplace_back(
        "The launch has --trust-remote-code, without which the engine cannot "
        "read this config. It runs the model's own Python files, so read them "
        "first.");
  }
}

void WarnOfShortfall(const Ranks& ranks, const Division& division,
                     Warnings& notes) {
  if (division.cache_bytes <= 0) return;
  const Capacity& capacity = division.capacity;
  const Deployment& given = ranks.deployment;
  if (given.max_sequences &&
      capacity.sequence_count > capacity.most_sequence_count) {
    notes.push_back(
        absl::StrFormat("max_sequences is %d, but there is room for only %d.",
                        *given.max_sequences, capacity.most_sequence_count));
  } else if (given.max_sequence_tokens) {
    notes.push_back(
        absl::StrFormat("The KV cache cannot hold one sequence of %d tokens.",
                        *given.max_sequence_tokens));
  } else {
    notes.push_back(absl::StrFormat(
        "The weights leave %.1f GiB for the KV cache, which is too little to "
        "be sure of serving %d sequences, or one of "
        "%d tokens. To plan for less, give max_sequence_tokens.",
        InGib(division.cache_bytes), kLeastSequenceCount,
        std::min(kLeastSequenceTokens, division.settings.sequence_tokens)));
  }
}

void WarnOfSettings(const Ranks& ranks, const Division& division,
                    Warnings& notes) {
  const Settings given = GivenSettings(ranks);
  const Settings& chosen = division.settings;
  if (chosen.sequence_tokens < given.sequence_tokens) {
    notes.push_back(
        absl::StrFormat("The longest sequence is cut to %d tokens, from the "
                        "model's %d, so that the KV cache holds one.",
                        chosen.sequence_tokens, given.sequence_tokens));
  }
  if (chosen.sequence_count && !given.sequence_count) {
    notes.push_back(absl::StrFormat(
        "At most %d sequences run at once%s, as the engine's default would not "
        "fit.",
        *chosen.sequence_count,
        ranks.layout.data_parallel > 1 ? " in each data-parallel group" : ""));
  }
  if (chosen.batched_tokens && !given.batched_tokens) {
    notes.push_back(absl::StrFormat(
        "A step has at most %d tokens, as the engine's default would not fit.",
        *chosen.batched_tokens));
  }
  if (chosen.utilization && !given.utilization) {
    notes.push_back(
        absl::StrFormat("The engine is given %.2f of each GPU, as its default "
                        "would leave too little for the KV cache.",
                        *chosen.utilization));
  }
  if (!division.cautious.holds_sequence ||
      division.capacity.sequence_count >
          division.cautious.most_sequence_count) {
    notes.push_back(
        absl::StrFormat("It fits with less than %.1f GiB to spare, which is "
                        "within the estimate's error.",
                        InGib(division.margin_bytes)));
  }
  const int64_t outside_bytes =
      division.overhead.Total() - division.reserve.Total();
  if (given.utilization && !ranks.deployment.reserved_bytes &&
      Real(outside_bytes) > (1 - division.share) * Real(ranks.MemoryBytes())) {
    notes.push_back(
        absl::StrFormat("memory_utilization leaves less than the %.1f GiB that "
                        "activations and graphs are estimated to need.",
                        InGib(outside_bytes)));
  }
}

}  // namespace

Warnings SubstitutionsOf(const Ranks& ranks) {
  Warnings notes;
  const EngineRules& engine = ranks.engine;
  const std::string& version = ranks.deployment.engine_version;
  if (!version.empty() && !IsRelease(engine, version)) {
    notes.push_back(absl::StrFormat(
        "tileplan has no rules for %s %s, and takes those of %s.", engine.name,
        version, engine.release));
  }
  if (ranks.model.checkpoint.source != Checkpoint::Source::kSame &&
      engine.SchemeAtLoad(ranks.model).empty()) {
    notes.push_back(
        absl::StrCat("This plan is for another checkpoint, stored in the "
                     "quantisation that was asked for. ",
                     engine.name,
                     " cannot make that of these files as it loads them, so "
                     "give the launch that checkpoint."));
  }
  if (kernels::IsUncalibrated(ranks.arch))
    notes.push_back(kernels::UncalibratedNote(ranks.arch));
  return notes;
}

Warnings WarningsOf(const Ranks& ranks, const std::vector<Weight>& weights,
                    const Memory& memory) {
  Warnings notes = SubstitutionsOf(ranks);
  if (memory.division) {
    (memory.fits == true ? WarnOfSettings : WarnOfShortfall)(
        ranks, *memory.division, notes);
  }
  WarnOfExperts(ranks, weights, notes);
  WarnOfLayout(ranks, notes);
  WarnOfKernels(ranks, notes);
  WarnOfFormats(ranks, weights, notes);
  return notes;
}

}  // namespace tileplan::llm
