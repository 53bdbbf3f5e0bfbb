#include "server/llm/timing/predictor.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/gemm/kernels/aiter/tiles.h"
#include "server/gemm/kernels/target.h"

namespace tileplan::llm {

namespace {

absl::string_view BasisOf(const BackendInfo& backend) {
  if (backend.TakesConfig()) return "the picked config of this kernel";
  const std::optional<Kernel> kernel = backend.timed_as;
  if (!kernel) return "Origami's pick among 150 tiles, for hipBLASLt's";
  if (IsTriton(*kernel)) return "the best Triton config, as a stand-in";
  return "the best of 60 tiles like aiter's";
}

}  // namespace

std::string TimeBasis(const Gemm& gemm, Arch arch) {
  std::string basis(BasisOf(gemm.plain_backend != nullptr ? *gemm.plain_backend
                                                          : *gemm.backend));
  if (gemm.plain_backend != nullptr) {
    basis = absl::StrCat(
        "a 16-bit GEMM",
        gemm.widening_bytes > 0
            ? ", and a pass that widens the weights at full bandwidth"
            : "",
        "; the GEMM is ", basis);
  }
  if (kernels::IsUncalibrated(arch))
    absl::StrAppend(&basis, "; not calibrated on ", InfoOf(arch).name);
  return basis;
}

absl::StatusOr<std::optional<Pick>> Predictor::Choose(
    std::optional<Kernel> kernel, const Problem& problem) {
  const SelectorKey selector_key = {kernel ? static_cast<int>(*kernel) : -1,
                                    problem.format};
  const auto& [m, n, k, batch] = problem.shape;
  const auto& [count, per_token, local_count, ungated] = problem.experts;
  const ChoiceKey key = {selector_key, m,         n,           k,      batch,
                         count,        per_token, local_count, ungated};
  if (const auto known = picks_.find(key); known != picks_.end()) {
    return known->second;
  }
  if (!CheckProblem(problem).ok()) return picks_[key];

  std::unique_ptr<Selector>& selector = selectors_[selector_key];
  if (selector == nullptr) {
    Selection selection = {.device = device_,
                           .cu_limit = device_.figures.cu_count,
                           .kernel = kernel,
                           .baseline = baseline_};
    if (kernel && !IsTriton(*kernel))
      selection.candidates = kernels::AiterTiles();
    TILEPLAN_ASSIGN_OR_RETURN(selector, cost_model_.NewSelector(selection));
  }
  TILEPLAN_RETURN_IF_ERROR(
      budget_.Spend(selector->ScoringWork(), "scoring the model's GEMMs"));
  const absl::StatusOr<Ranking> ranking =
      selector->Rank(problem, {.with_schedules = false}, budget_);
  if (absl::IsInvalidArgument(ranking.status())) return picks_[key];
  TILEPLAN_RETURN_IF_ERROR(ranking.status());
  const Choice& choice = ranking->choices[0];
  return picks_[key] = Pick{m, choice.predicted_us, choice.config,
                            choice.predicted_speedup, choice.is_engine_default};
}

absl::StatusOr<std::optional<Pick>> Predictor::Predict(const Gemm& gemm,
                                                       int64_t token_count) {
  Problem problem = gemm.problem;
  problem.shape.m = token_count;
  const std::optional<Kernel> kernel =
      (gemm.plain_backend != nullptr ? gemm.plain_backend : gemm.backend)
          ->timed_as;
  double down_us = 0;
  if (kernel == Kernel::kAiterMoeUp) {
    Problem down = problem;
    std::swap(down.shape.n, down.shape.k);
    TILEPLAN_ASSIGN_OR_RETURN(const std::optional<Pick> pick,
                              Choose(Kernel::kAiterMoeDown, down));
    if (!pick) return pick;
    down_us = pick->predicted_us;
    if (!problem.experts.ungated) problem.shape.n *= 2;
  }
  // Not every GPU's Triton has FP8, and integers are as costly to widen.
  if (gemm.backend->widens_weights && Bits(gemm.format.weight) == 8)
    problem.format.b.type = DataType::kI8;
  // Origami charges for the empty part of a tile. Libraries have kernels for a
  // router's few columns, and at worst could pad them.
  if (!kernel) problem.shape.n = std::max(problem.shape.n, kShortestTileSide);
  TILEPLAN_ASSIGN_OR_RETURN(std::optional<Pick> pick, Choose(kernel, problem));
  if (!pick) return pick;
  pick->token_count = token_count;
  pick->predicted_us += down_us;
  if (const int64_t gb_per_s = device_.figures.memory_gb_per_s; gb_per_s > 0)
    pick->predicted_us += Real(gemm.widening_bytes) / (1000 * Real(gb_per_s));
  if (!gemm.backend->TakesConfig()) pick = {token_count, pick->predicted_us};
  return pick;
}

}  // namespace tileplan::llm
