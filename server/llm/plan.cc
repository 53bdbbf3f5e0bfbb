#include "server/llm/plan.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/error.h"
#include "server/llm/placement/assumptions.h"
#include "server/llm/placement/breaches.h"
#include "server/llm/placement/placement.h"
#include "server/llm/timing/caveats.h"
#include "server/llm/timing/serving.h"

namespace tileplan::llm {
namespace {

absl::Status CheckOptions(const PlanOptions& options, const Layout& layout) {
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("rank", options.rank, 0, layout.GpuCount() - 1));

  for (size_t i = 0; i < options.token_counts.size(); ++i) {
    TILEPLAN_RETURN_IF_ERROR(CheckInRange(Indexed("token_counts", i),
                                          options.token_counts[i], 1,
                                          kMaxTokenCount));
  }
  return absl::OkStatus();
}

absl::Status AddGemm(Gemm gemm, const std::vector<int64_t>& token_counts,
                     Predictor& predictor, Plan& plan) {
  std::vector<Pick> picks;
  for (const int64_t token_count : token_counts) {
    TILEPLAN_ASSIGN_OR_RETURN(const std::optional<Pick> pick,
                              predictor.Predict(gemm, token_count));
    if (pick) picks.push_back(*pick);
  }
  if (picks.size() < token_counts.size()) {
    plan.warnings.push_back(absl::StrCat(
        "No kernel that tileplan models can run ", gemm.name,
        " on this device at every token count, so some times are missing."));
  }
  plan.gemms.push_back({std::move(gemm), std::move(picks)});
  return absl::OkStatus();
}

absl::Status AddServing(const Model& model, const Ranks& ranks,
                        const PlanOptions& options, WorkBudget& budget,
                        Plan& plan) {
  const Device& device = ranks.deployment.device;
  if (options.workloads.empty() || !CanBeTimed(device) ||
      !HasCache(plan.memory))
    return absl::OkStatus();
  std::vector<std::string> doubts;
  WarnOfOtherDevices(options.runs, {&device, 1}, doubts);
  TILEPLAN_ASSIGN_OR_RETURN(
      const Correction correction,
      CorrectionFrom(options.runs, model, ranks.deployment,
                     /*is_first_device=*/true, budget, doubts));
  plan.assumptions.emplace_back(kLoopAssumption);
  if (correction.run_count() > 0)
    plan.assumptions.push_back(CorrectionNote(correction, device));
  const ServingModel serving(ranks, plan.memory);
  for (const Workload& workload : options.workloads) {
    TILEPLAN_RETURN_IF_ERROR(
        budget.Spend(serving.PredictionWork(correction) + BreachWork(model),
                     "predicting the workloads"));
    AddCaveats(ranks, plan.memory,
               plan.serving.emplace_back(serving.Report(workload, correction)),
               plan.assumptions);
  }
  const Workload& longest =
      std::ranges::max(options.workloads, {}, &Workload::SequenceTokens);
  if (std::string warning = LengthWarning(plan.memory, longest);
      !warning.empty())
    doubts.push_back(std::move(warning));
  // The times rest on these, too.
  for (const std::string& doubt : doubts) {
    plan.warnings.push_back(doubt);
    plan.assumptions.push_back(doubt);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Plan> PlanModel(const Model& model, const Deployment& deployment,
                               const PlanOptions& options,
                               CostModel& cost_model, WorkBudget& budget) {
  TILEPLAN_RETURN_IF_ERROR(CheckOptions(options, deployment.layout));
  const Ranks ranks(model, deployment);
  Plan plan = {.assumptions = AssumptionsOf(model, deployment)};
  TILEPLAN_ASSIGN_OR_RETURN(plan.violations, FindViolations(ranks, budget));
  if (!plan.violations.empty()) return plan;

  TILEPLAN_ASSIGN_OR_RETURN(Placement placement, Place(ranks, budget));
  plan.memory = std::move(placement.memory);
  plan.launch = LaunchCommandOf(ranks, plan.memory.settings);
  plan.warnings = std::move(placement.warnings);
  TILEPLAN_RETURN_IF_ERROR(AddServing(model, ranks, options, budget, plan));
  const Stage stage = ranks.Stages()[ranks.StageOf(options.rank)];
  for (Weight& weight :
       WeightsOf(ranks, stage, ranks.ExpertsOn(options.rank))) {
    if (weight.role == Role::kEmbedding) {
      plan.embedding = std::move(weight);
    } else {
      plan.weights.push_back(std::move(weight));
    }
  }
  Predictor predictor(cost_model, deployment, budget);
  for (Gemm& gemm : GemmsOf(ranks, plan.weights)) {
    TILEPLAN_RETURN_IF_ERROR(
        AddGemm(std::move(gemm), options.token_counts, predictor, plan));
  }
  std::erase_if(plan.weights,
                [](const Weight& weight) { return !weight.is_listed; });
  return plan;
}

}  // namespace tileplan::llm
