#include "server/llm/timing/caveats.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/llm/engine/execution.h"
#include "server/llm/timing/constants.h"

namespace tileplan::llm {
namespace {

using Notes = std::vector<std::string>;

// What the measured runs span.
constexpr int64_t kLongestMeasuredPrompt = 10'000;
constexpr int64_t kSmallestMeasuredModel = 8'000'000'000;

void AddDeviceCaveats(const Ranks& ranks, Notes& notes) {
  const Arch nearest = kMeasuredArchs[NearestMeasured(ranks.arch)];
  if (nearest != ranks.arch) {
    AddOnce(absl::StrFormat("Times on %s are unmeasured: they borrow %s's "
                            "constants, and the typical error is doubled.",
                            InfoOf(ranks.arch).name, InfoOf(nearest).name),
            notes);
  }
  if (HasAiterKernels(ranks.arch) && !ranks.aiter) {
    AddOnce(
        "AMD's times were fitted to runs with aiter. This launch has none, so "
        "it is likely slower; add --aiter (aiter).",
        notes);
  }
}

void AddLayoutCaveats(const Ranks& ranks, Notes& notes) {
  const Layout& layout = ranks.layout;
  if (layout.pipeline_parallel > 1)
    AddOnce(
        "Pipeline stages are unmeasured, and are taken to overlap perfectly, "
        "which is the best case.",
        notes);
  const int64_t group_count = ranks.LockstepGroupCount();
  if (group_count > 1)
    AddOnce(
        "Data-parallel attention is all but unmeasured: six runs check it, and "
        "all were slower than predicted.",
        notes);
  if (layout.GpuCount() / (layout.data_parallel / group_count) >
      ranks.deployment.gpus_per_node)
    AddOnce(
        "Times across nodes are unmeasured, and rest on the network rate of "
        "the device's links.",
        notes);
  if (ranks.has_wide_experts)
    AddOnce(
        "DeepEP and MoRI are not modelled: the experts' traffic is timed as a "
        "gather and a scatter.",
        notes);
}

void AddModelCaveats(const Ranks& ranks, Notes& notes) {
  const Model& model = ranks.model;
  constexpr std::pair<Mixer::Kind, const char*> kStandIns[] = {
      {Mixer::Kind::kWindowed,
       "Sliding windows are unmeasured in whole runs, and are timed from their "
       "kernels alone."},
      {Mixer::Kind::kChunked,
       "Chunked attention is unmeasured, and is timed as a sliding window."},
      {Mixer::Kind::kStateSpace,
       "State-space layers are unmeasured, and are timed as linear attention."},
      {Mixer::Kind::kCompressed,
       "Compressed attention is unmeasured, and is timed as sparse attention "
       "over its summaries."}};
  for (const auto& [kind, note] : kStandIns) {
    if (HasMixer(model, kind)) AddOnce(note, notes);
  }
  if (model.description)
    AddOnce(
        "A described model's times are unmeasured: its attention is timed as "
        "plain heads over its cache.",
        notes);
  if (model.parameter_count < kSmallestMeasuredModel)
    AddOnce(
        "Models below 8B parameters are unmeasured, and the host's overhead "
        "decides much of their time.",
        notes);
  if (model.tower)
    AddOnce("The times are for text: images and audio are not timed.", notes);
  for (const Matrix& matrix : model.matrices) {
    const Execution execution = ExecutionOf(ranks, matrix);
    if (execution == Execution::kEmulated) {
      AddOnce(
          "Emulated formats are unmeasured, and are timed as a pass that "
          "widens the weights and a 16-bit GEMM.",
          notes);
    } else if (execution == Execution::kWeightOnly) {
      AddOnce(Bits(matrix.format.weight) == 4 && IsMicroscaled(matrix.format) &&
                      ranks.deployment.device.rates.at_4_bits > 0
                  ? "FP4 weights with 16-bit inputs are unmeasured in whole "
                    "runs, and are timed as the kernels with 8-bit inputs, "
                    "which are faster."
                  : "Weight-only formats are unmeasured in whole runs, and are "
                    "timed at the 16-bit rate.",
              notes);
    }
  }
}

void AddWorkloadCaveats(const Ranks& ranks, const Memory& memory,
                        const ServingPoint& point, Notes& notes) {
  const Workload& workload = point.workload;
  if (workload.input_tokens > kLongestMeasuredPrompt)
    AddOnce("Prompts above 10,000 tokens are unmeasured.", notes);
  if (workload.CachedTokens() > 0)
    AddOnce(
        "Hits in the prefix cache are unmeasured. They shorten prefill, and "
        "are taken to save no memory.",
        notes);
  if (ranks.DraftTokens() > 0) {
    AddOnce(workload.accepted_length > 0
                ? "Speculative decoding is unmeasured, and each draft is timed "
                  "as one of the model's own layers."
                : "The times are without speculative decoding, which is "
                  "unmeasured; to count it, give --accepted-length "
                  "(accepted_length).",
            notes);
  }
  if (ranks.engine.serving.outgrows_graphs &&
      point.running_requests >
          memory.limits.sequence_count * ranks.layout.data_parallel)
    AddOnce(
        "More requests run than the engine's largest graph holds. Such steps "
        "are unmeasured, and likely slower.",
        notes);
}

void AddUnmeasuredRules(const Ranks& ranks, const Memory& memory,
                        const ServingPoint& point, Notes& notes) {
  AddDeviceCaveats(ranks, notes);
  AddLayoutCaveats(ranks, notes);
  AddModelCaveats(ranks, notes);
  AddWorkloadCaveats(ranks, memory, point, notes);
}

}  // namespace

void AddOnce(std::string note, Notes& notes) {
  if (std::ranges::count(notes, note) == 0) notes.push_back(std::move(note));
}

void AddCaveats(const Ranks& ranks, const Memory& memory,
                const ServingPoint& point, Notes& notes) {
  if (ranks.arch == Arch::kGfx942) {
    AddOnce(
        "Few measured runs stand behind the times on gfx942, so check them "
        "with a benchmark.",
        notes);
  }
  AddUnmeasuredRules(ranks, memory, point, notes);
  if (point.running_requests < point.workload.concurrency)
    AddOnce(
        "Some requests queue for the cache or for max_sequences. A few GiB can "
        "then change the time to first token many times over.",
        notes);
}

bool IsExtrapolated(const Ranks& ranks, const Memory& memory,
                    const ServingPoint& point) {
  Notes notes;
  AddUnmeasuredRules(ranks, memory, point, notes);
  return !notes.empty();
}

std::string LengthWarning(const Memory& memory, const Workload& workload) {
  if (workload.SequenceTokens() <= memory.settings.sequence_tokens) return "";
  return absl::StrFormat(
      "The launch takes sequences of %d tokens, so it would refuse the "
      "workload's %d.",
      memory.settings.sequence_tokens, workload.SequenceTokens());
}

}  // namespace tileplan::llm
