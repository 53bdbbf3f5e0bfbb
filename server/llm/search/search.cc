#include "server/llm/search/search.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/enum_values.h"
#include "server/base/error.h"
#include "server/llm/placement/aiter_advice.h"
#include "server/llm/placement/assumptions.h"
#include "server/llm/placement/other_ways.h"
#include "server/llm/placement/placement.h"
#include "server/llm/search/fewest.h"
#include "server/llm/search/layouts.h"
#include "server/llm/timing/caveats.h"
#include "server/llm/timing/serving.h"

namespace tileplan::llm {
namespace {

constexpr char kSearchTask[] = "searching the layouts";
constexpr size_t kMaxRejectedShown = 32;
constexpr int64_t kMaxNodesShown = 2048;  // About half a megabyte of flags.

// Copies share a step's tokens, and in decode so do the batches that a pipeline
// has in flight.
void AddWholeSteps(const ServingModel& serving, const Workload& workload,
                   LegalLayout& legal) {
  const double copy_count = serving.work().copy_count;
  const double group_count = serving.work().group_count;
  legal.decode.predicted_us =
      serving
          .Step(BatchOf(workload,
                        std::max(Real(legal.decode.token_count) /
                                     (copy_count * serving.work().stage_count),
                                 1.0),
                        0))
          .TotalUs();
  const double prompt_tokens = std::max(
      Real(legal.prefill.token_count) / (copy_count * group_count), 1.0);
  legal.prefill.predicted_us =
      serving.Step({.prompts = group_count, .prompt_tokens = prompt_tokens})
          .TotalUs();
}

void AddTimes(const Ranks& ranks, const Memory& memory,
              const Workload& workload, LegalLayout& legal,
              std::vector<std::string>& assumptions) {
  if (!CanBeTimed(ranks.deployment.device)) return;
  const ServingModel serving(ranks, memory);
  AddWholeSteps(serving, workload, legal);
  if (!HasCache(memory)) return;
  legal.serving = serving.Report(workload);
  legal.doubt = DoubtOf(serving.work());
  AddCaveats(ranks, memory, *legal.serving, assumptions);
  if (std::string warning = LengthWarning(memory, workload); !warning.empty())
    legal.warnings.push_back(std::move(warning));
}

absl::StatusOr<LegalLayout> Appraise(const Ranks& ranks,
                                     const SearchOptions& options,
                                     Predictor& predictor, WorkBudget& budget,
                                     std::vector<std::string>& assumptions) {
  TILEPLAN_ASSIGN_OR_RETURN(Placement placement, Place(ranks, budget));
  const Memory& memory = placement.memory;
  LegalLayout legal = {.layout = ranks.layout,
                       .fits = memory.fits,
                       .spans_nodes = ranks.WaysOf(Role::kAttention) >
                                      ranks.deployment.gpus_per_node,
                       .memory = memory,
                       .settings = memory.settings,
                       .warnings = std::move(placement.warnings)};
  if (const auto tokens = memory.division
                              ? memory.division->capacity.token_count
                              : std::nullopt) {
    legal.total_kv_token_count =
        CheckedProduct(*tokens, ranks.layout.data_parallel);
  }
  TILEPLAN_ASSIGN_OR_RETURN(legal.decode,
                            CostOfStep(placement, Phase::kDecode,
                                       options.decode_token_count, predictor));
  TILEPLAN_ASSIGN_OR_RETURN(legal.prefill,
                            CostOfStep(placement, Phase::kPrefill,
                                       options.prefill_token_count, predictor));
  AddTimes(ranks, memory, options.workload, legal, assumptions);
  return legal;
}

// The layouts are still in the order that people try them.
absl::Status Correct(const Model& model, Deployment deployment,
                     const std::vector<UserRun>& runs, WorkBudget& budget,
                     Search& search) {
  const auto usual = std::ranges::find_if(
      search.layouts,
      [](const LegalLayout& legal) { return legal.serving.has_value(); });
  if (usual == search.layouts.end()) return absl::OkStatus();
  deployment.layout = usual->layout;
  const Device& device = deployment.device;
  WarnOfOtherDevices(runs, {&device, 1}, search.warnings);
  TILEPLAN_ASSIGN_OR_RETURN(
      const Correction correction,
      CorrectionFrom(runs, model, deployment, /*is_first_device=*/true, budget,
                     search.warnings));
  if (correction.run_count() == 0) return absl::OkStatus();
  search.assumptions.push_back(CorrectionNote(correction, device));
  if (std::string note = GuessedLayoutNote(
          runs, device, /*is_first_device=*/true, usual->layout);
      !note.empty())
    search.warnings.push_back(std::move(note));
  for (LegalLayout& legal : search.layouts) {
    if (legal.serving) correction.Apply(search.gpu_count, *legal.serving);
  }
  return absl::OkStatus();
}

// Lower is better.
double Measure(const LegalLayout& legal, LayoutOrder order) {
  constexpr double kUnknown = std::numeric_limits<double>::infinity();
  // A device of unknown bandwidth has only its GEMMs' times.
  const auto time_us = [&](const StepCost& step) {
    return step.predicted_us.value_or(
        step.predicted_gemm_us.value_or(kUnknown));
  };
  switch (order) {
    case LayoutOrder::kThroughput:
      if (legal.serving && legal.serving->workload.SequenceTokens() <=
                               legal.settings.sequence_tokens)
        return -legal.serving->TokensPerSecond() / legal.doubt;
      [[fallthrough]];
    case LayoutOrder::kDecodeTime:
      return time_us(legal.decode);
    case LayoutOrder::kPrefillTime:
      return time_us(legal.prefill);
    case LayoutOrder::kKvCapacity:
      return -Real(legal.total_kv_token_count.value_or(0));
    case LayoutOrder::kCommunication:
      return Real(legal.decode.communicated_bytes);
  }
  __builtin_unreachable();
}

std::string Ordering(const SearchOptions& options, int64_t gpus_per_node) {
  static constexpr const char* kMeasures[] = {
      ("the most predicted throughput; stages and data-parallel attention must "
       "win by a tenth"),
      "the shortest predicted step in decode",
      "the shortest predicted step in prefill", "the most KV capacity",
      "the fewest bytes communicated in decode"};
  static_assert(HasRowForEach<LayoutOrder>(kMeasures));
  return absl::StrFormat(
      "Layouts that fit come first, then those that keep attention within a "
      "node of %d GPUs, then those with %s.",
      gpus_per_node, kMeasures[static_cast<int>(options.order)]);
}

absl::Status CheckOptions(const SearchOptions& options) {
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("gpu_count", options.gpu_count.value_or(1), 1, kMaxGpus));
  TILEPLAN_RETURN_IF_ERROR(CheckInRange(
      "decode_token_count", options.decode_token_count, 1, kMaxTokenCount));
  return CheckInRange("prefill_token_count", options.prefill_token_count, 1,
                      kMaxTokenCount);
}

absl::Status ChooseGpuCount(const Ranks& ranks, Search& search,
                            WorkBudget& budget) {
  // One rejected layout says why no number of GPUs would do.
  search.gpu_count = 1;
  if (std::ranges::any_of(FindBreaches(ranks), IsBeyondLayout, &Breach::rule))
    return absl::OkStatus();
  if (ranks.MemoryBytes() == 0) {
    return InvalidField("gpu_count",
                        "is unset, and the device gives no memory_bytes to "
                        "fit the model in; set one of them");
  }
  TILEPLAN_ASSIGN_OR_RETURN(
      const std::optional<int64_t> count,
      FewestGpus(ranks.model, ranks.deployment, kMaxGpus, budget));
  if (!count) {
    return InvalidField(
        "gpu_count",
        absl::StrFormat(
            "is unset, and no legal layout fits on up to %d of these "
            "GPUs; set it to see why, or choose a larger device",
            kMaxGpus));
  }
  search.gpu_count = *count;
  const std::optional<Deployment> other =
      WithAiterSwitched(ranks.model, ranks.deployment);
  if (!other) return absl::OkStatus();
  TILEPLAN_ASSIGN_OR_RETURN(
      const std::optional<int64_t> fewer,
      FewestGpus(ranks.model, *other, *count - 1, budget));
  if (fewer) {
    search.warnings.push_back(absl::StrFormat(
        "%s aiter, the model fits on %d GPU%s.",
        other->aiter ? "With" : "Without", *fewer, *fewer == 1 ? "" : "s"));
  }
  return absl::OkStatus();
}

// The best layouts come first, so only the worst of a huge search go short.
void AddLaunches(const Model& model, Deployment deployment, Search& search) {
  int64_t nodes_left = kMaxNodesShown;
  for (LegalLayout& legal : search.layouts) {
    deployment.layout = legal.layout;
    const Ranks ranks(model, deployment);
    nodes_left -= ranks.NodeCount();
    legal.launch =
        LaunchCommandOf(ranks, legal.settings, nodes_left >= 0 ? kMaxGpus : 1);
  }
}

void Reject(const Ranks& ranks, const std::vector<Breach>& breaches,
            Search& search) {
  ++search.rejected_count;
  if (search.rejected.size() == kMaxRejectedShown) return;
  RejectedLayout& rejected = search.rejected.emplace_back();
  rejected.layout = ranks.layout;
  for (const Breach& breach : breaches) {
    Violation& violation =
        rejected.violations.emplace_back(ToViolation(breach));
    if (IsBeyondLayout(breach.rule))
      AddOtherWays(ranks, breach, violation.ways_out);
  }
}

}  // namespace

absl::StatusOr<Search> SearchLayouts(const Model& model, Deployment deployment,
                                     SearchOptions options,
                                     CostModel& cost_model,
                                     WorkBudget& budget) {
  TILEPLAN_RETURN_IF_ERROR(CheckOptions(options));
  if (options.workload.concurrency == 0)
    options.workload.concurrency = options.decode_token_count;
  options.workload = WithUsualLengths(options.workload, model, deployment);
  TILEPLAN_RETURN_IF_ERROR(
      Within("workload", CheckWorkload(options.workload, model, deployment)));
  Search search = {.gpu_count = options.gpu_count.value_or(0),
                   .ordering = Ordering(options, deployment.gpus_per_node),
                   .assumptions = AssumptionsOf(model, deployment)};
  search.assumptions.push_back(absl::StrFormat(
      "A step has %d tokens in decode and %d in prefill. The data-parallel "
      "groups share them, and they pass through the stages in turn.",
      options.decode_token_count, options.prefill_token_count));
  search.assumptions.emplace_back(
      CanBeTimed(deployment.device)
          ? kLoopAssumption
          : "The device gives no memory_gb_per_s, so serving is not predicted, "
            "and GEMMs alone order the times.");
  if (!options.gpu_count) {
    TILEPLAN_RETURN_IF_ERROR(
        ChooseGpuCount({model, deployment}, search, budget));
  }
  Predictor predictor(cost_model, deployment, budget);
  for (const Layout& layout :
       LayoutsOn(model, *deployment.engine, search.gpu_count)) {
    TILEPLAN_RETURN_IF_ERROR(budget.Spend(4 * BreachWork(model), kSearchTask));
    deployment.layout = layout;
    const Ranks ranks(model, deployment);
    if (const auto breaches = FindBreaches(ranks); !breaches.empty()) {
      Reject(ranks, breaches, search);
      continue;
    }
    TILEPLAN_ASSIGN_OR_RETURN(
        search.layouts.emplace_back(),
        Appraise(ranks, options, predictor, budget, search.assumptions));
  }
  TILEPLAN_RETURN_IF_ERROR(
      Correct(model, deployment, options.runs, budget, search));
  std::ranges::stable_sort(search.layouts, {}, [&](const LegalLayout& legal) {
    return std::tuple(legal.fits == false, legal.spans_nodes,
                      Measure(legal, options.order),
                      legal.decode.communicated_bytes);
  });
  AddLaunches(model, deployment, search);
  return search;
}

}  // namespace tileplan::llm
