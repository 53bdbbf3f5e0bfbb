#include "server/llm/search/search.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/enum_values.h"
#include "server/base/error.h"
#include "server/llm/placement/notes.h"
#include "server/llm/placement/placement.h"

namespace tileplan::llm {
namespace {

constexpr char kSearchTask[] = "searching the layouts";
constexpr size_t kMaxRejectedShown = 32;

// From the largest down.
std::vector<int64_t> Divisors(int64_t x) {
  std::vector<int64_t> divisors;
  for (int64_t divisor = x; divisor >= 1; --divisor) {
    if (Divides(divisor, x)) divisors.push_back(divisor);
  }
  return divisors;
}

void AddExpertChoices(const Model& model, const EngineRules& engine,
                      Layout layout, std::vector<Layout>& layouts) {
  layouts.push_back(layout);
  if (model.routing.expert_count == 0) return;
  layout.expert_parallel = true;
  if (!engine.layout.sizes_expert_parallelism) {
    if (layout.tensor_parallel * layout.data_parallel > 1) {
      layouts.push_back(layout);
    }
    return;
  }
  for (const int64_t size : Divisors(layout.tensor_parallel)) {
    layout.expert_parallel_size = size;
    if (size > 1) layouts.push_back(layout);
  }
}

// From the most tensor parallelism down, which is how people try them.
std::vector<Layout> LayoutsOn(const Model& model, const EngineRules& engine,
                              int64_t gpu_count) {
  const bool can_split_attention =
      engine.layout.splits_attention &&
      !engine.layout.never_split_attention.Has(model);
  std::vector<Layout> layouts;
  for (const int64_t tp : Divisors(gpu_count)) {
    for (const int64_t dp : Divisors(gpu_count / tp)) {
      AddExpertChoices(model, engine, {tp, gpu_count / tp / dp, dp}, layouts);
    }
    for (const int64_t dp : Divisors(can_split_attention ? tp : 1)) {
      if (dp == 1) continue;
      AddExpertChoices(model, engine,
                       {.tensor_parallel = tp,
                        .pipeline_parallel = gpu_count / tp,
                        .data_parallel = dp,
                        .data_parallel_attention = true},
                       layouts);
    }
  }
  return layouts;
}

absl::StatusOr<int64_t> FewestGpus(const Model& model, Deployment deployment,
                                   WorkBudget& budget) {
  const std::optional<int64_t> usable = UsableBytes(deployment);
  if (!usable) {
    return InvalidField("gpu_count",
                        "is unset, and the device gives no memory_bytes to "
                        "fit the model in; set one of them");
  }
  // No layout stores less than the unpadded weights, once.
  int64_t least_bytes = 0;
  for (const Matrix& matrix : model.matrices) {
    if (matrix.role == Role::kHead && model.tied) continue;
    least_bytes += StoredBytes(matrix.format, matrix.n.On(1), matrix.k.On(1)) *
                   CountOf(matrix.layers) *
                   (IsRouted(matrix.role) ? model.routing.expert_count : 1);
  }
  for (int64_t count = CeilDiv(least_bytes, std::max<int64_t>(*usable, 1));
       count <= kMaxGpus; ++count) {
    for (const Layout& layout : LayoutsOn(model, *deployment.engine, count)) {
      TILEPLAN_RETURN_IF_ERROR(budget.Spend(BreachWork(model), kSearchTask));
      deployment.layout = layout;
      const Ranks ranks(model, deployment);
      if (!FindBreaches(ranks).empty()) continue;
      TILEPLAN_ASSIGN_OR_RETURN(const Memory memory, PlanMemory(ranks, budget));
      if (*memory.fits) return count;
    }
  }
  return InvalidField(
      "gpu_count",
      absl::StrFormat("is unset, and no legal layout fits on up to %d of these "
                      "GPUs; set it to see why, or choose a larger device",
                      kMaxGpus));
}

absl::StatusOr<LegalLayout> Appraise(const Ranks& ranks,
                                     const SearchOptions& options,
                                     Predictor& predictor, WorkBudget& budget) {
  TILEPLAN_ASSIGN_OR_RETURN(Placement placement, Place(ranks, budget));
  const Memory& memory = placement.memory;
  LegalLayout legal = {
      .layout = ranks.layout,
      .fits = memory.fits,
      .spans_nodes = ranks.WaysOf(Role::kAttention) > options.gpus_per_node,
      .weight_bytes = memory.weight_bytes,
      .padding_bytes = memory.padding_bytes,
      .launch = std::move(placement.launch),
      .warnings = std::move(placement.warnings)};
  if (memory.kv_token_count) {
    legal.total_kv_token_count =
        *memory.kv_token_count * ranks.layout.data_parallel;
  }
  TILEPLAN_ASSIGN_OR_RETURN(legal.decode,
                            CostOfStep(placement, Phase::kDecode,
                                       options.decode_token_count, predictor));
  TILEPLAN_ASSIGN_OR_RETURN(legal.prefill,
                            CostOfStep(placement, Phase::kPrefill,
                                       options.prefill_token_count, predictor));
  return legal;
}

// Lower is better.
double Measure(const LegalLayout& legal, LayoutOrder order) {
  constexpr double kUnknown = std::numeric_limits<double>::infinity();
  switch (order) {
    case LayoutOrder::kDecodeTime:
      return legal.decode.predicted_gemm_us.value_or(kUnknown);
    case LayoutOrder::kPrefillTime:
      return legal.prefill.predicted_gemm_us.value_or(kUnknown);
    case LayoutOrder::kKvCapacity:
      return -Real(legal.total_kv_token_count.value_or(0));
    case LayoutOrder::kCommunication:
      return Real(legal.decode.communicated_bytes);
  }
  __builtin_unreachable();
}

std::string Ordering(const SearchOptions& options) {
  static constexpr const char* kMeasures[] = {
      "the least predicted GEMM time in decode",
      "the least predicted GEMM time in prefill", "the most KV capacity",
      "the fewest bytes communicated in decode"};
  static_assert(HasRowForEach<LayoutOrder>(kMeasures));
  return absl::StrFormat(
      "Layouts that fit come first, then those that keep attention within a "
      "node of %d GPUs, then those with %s.",
      options.gpus_per_node, kMeasures[static_cast<int>(options.order)]);
}

absl::Status CheckOptions(const SearchOptions& options) {
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("gpu_count", options.gpu_count.value_or(1), 1, kMaxGpus));
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("gpus_per_node", options.gpus_per_node, 1, kMaxGpus));
  TILEPLAN_RETURN_IF_ERROR(CheckInRange(
      "decode_token_count", options.decode_token_count, 1, kMaxTokenCount));
  return CheckInRange("prefill_token_count", options.prefill_token_count, 1,
                      kMaxTokenCount);
}

void Reject(const Layout& layout, const std::vector<Breach>& breaches,
            Search& search) {
  ++search.rejected_count;
  if (search.rejected.size() == kMaxRejectedShown) return;
  RejectedLayout& rejected = search.rejected.emplace_back();
  rejected.layout = layout;
  for (const Breach& breach : breaches) {
    rejected.violations.push_back(ToViolation(breach));
  }
}

}  // namespace

absl::StatusOr<Search> SearchLayouts(const Model& model, Deployment deployment,
                                     const SearchOptions& options,
                                     CostModel& cost_model,
                                     WorkBudget& budget) {
  TILEPLAN_RETURN_IF_ERROR(CheckOptions(options));
  Search search = {.gpu_count = options.gpu_count.value_or(0),
                   .ordering = Ordering(options),
                   .assumptions = AssumptionsOf(model, deployment)};
  search.assumptions.push_back(absl::StrFormat(
      "A step has %d tokens in decode and %d in prefill. The data-parallel "
      "groups share them, and they pass through the stages in turn.",
      options.decode_token_count, options.prefill_token_count));
  if (!options.gpu_count) {
    TILEPLAN_ASSIGN_OR_RETURN(search.gpu_count,
                              FewestGpus(model, deployment, budget));
  }
  Predictor predictor(cost_model, deployment.device, budget);
  for (const Layout& layout :
       LayoutsOn(model, *deployment.engine, search.gpu_count)) {
    TILEPLAN_RETURN_IF_ERROR(budget.Spend(8 * BreachWork(model), kSearchTask));
    deployment.layout = layout;
    const Ranks ranks(model, deployment);
    if (const auto breaches = FindBreaches(ranks); !breaches.empty()) {
      Reject(layout, breaches, search);
      continue;
    }
    TILEPLAN_ASSIGN_OR_RETURN(search.layouts.emplace_back(),
                              Appraise(ranks, options, predictor, budget));
  }
  std::ranges::stable_sort(search.layouts, {}, [&](const LegalLayout& legal) {
    return std::tuple(legal.fits == false, legal.spans_nodes,
                      Measure(legal, options.order),
                      legal.decode.communicated_bytes);
  });
  return search;
}

}  // namespace tileplan::llm
