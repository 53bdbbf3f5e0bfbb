#include "server/rpc/handlers/ranker.h"

#include <utility>

#include "server/base/error.h"
#include "server/rpc/convert/errors.h"
#include "server/rpc/convert/kernel_convert.h"

namespace tileplan {
namespace {

template <typename Request>
absl::StatusOr<Ranker> ParseRanker(const Call& call, const Request& request) {
  TILEPLAN_ASSIGN_WITHIN("selection", Selection selection,
                         ParseSelection(call, request.selection()));
  TILEPLAN_ASSIGN_OR_RETURN(
      const RankOptions options,
      ParseRankOptions(request.top_k(), request.explain()));
  return Ranker{std::move(selection), options};
}

}  // namespace

absl::StatusOr<Ranker> Ranker::Of(const Call& call,
                                  const v1::SelectKernelsRequest& request) {
  TILEPLAN_ASSIGN_OR_RETURN(Ranker ranker, ParseRanker(call, request));
  const v1::ScheduleOptions& schedule = request.schedule_options();
  ranker.options.with_schedules = !request.omit_schedules();
  ranker.options.schedule = {FromProto(schedule.grid_strategy()),
                             schedule.tree_reduction(),
                             schedule.ignore_cache_hints()};
  return ranker;
}

absl::StatusOr<Ranker> Ranker::Of(const Call& call,
                                  const v1::PlanShardedGemmRequest& request) {
  return ParseRanker(call, request);
}

absl::StatusOr<std::unique_ptr<Selector>> Ranker::Admit(
    Call& call, int64_t problem_count, int64_t other_reply_bytes) const {
  TILEPLAN_ASSIGN_WITHIN("selection", std::unique_ptr<Selector> selector,
                         call.model.NewSelector(selection));
  TILEPLAN_RETURN_IF_ERROR(CheckReplySize(
      call.limits,
      problem_count * MaxRankingBytes(selector->CandidateCount(), options) +
          other_reply_bytes,
      "send fewer problems, lower top_k or leave out explain"));
  TILEPLAN_RETURN_IF_ERROR(call.budget.Spend(
      problem_count * selector->ScoringWork(), "scoring the candidates"));
  return selector;
}

absl::Status Ranker::Rank(Selector& selector, const Problem& problem,
                          WorkBudget& budget, v1::Ranking& out) const {
  TILEPLAN_ASSIGN_OR_RETURN(const Ranking ranking,
                            selector.Rank(problem, options, budget));
  ToProto(ranking, selection.candidates.has_value(), out);
  return absl::OkStatus();
}

void Ranker::RankItem(Selector& selector, const v1::Problem& problem, int index,
                      WorkBudget& budget, v1::Ranking& out) const {
  const absl::StatusOr<Problem> parsed = ParseProblem(problem);
  const absl::Status status =
      parsed.ok() ? Rank(selector, *parsed, budget, out) : parsed.status();
  if (!status.ok())
    ToProto(Within(Indexed("problems", index), status), *out.mutable_error());
}

}  // namespace tileplan
