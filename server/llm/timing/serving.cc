#include "server/llm/timing/serving.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/llm/placement/fit.h"
#include "server/llm/timing/caveats.h"

namespace tileplan::llm {
namespace {

constexpr int64_t kUsualLengthTokens = 1024;

int64_t LongestSequence(const Model& model, const Deployment& deployment) {
  return GivenSettings({model, deployment}).sequence_tokens;
}

absl::Status CheckAcceptedLength(double length, int64_t draft_tokens) {
  if (length == 0 ||
      (draft_tokens > 0 && length >= 1 && length <= Real(draft_tokens + 1)))
    return absl::OkStatus();
  return InvalidField(
      "accepted_length",
      draft_tokens == 0
          ? absl::StrFormat(
                "is %g, but the deployment drafts no tokens; set mtp", length)
          : absl::StrFormat("is %g, but a step yields 1 to %d tokens; correct "
                            "it, or raise draft_tokens",
                            length, draft_tokens + 1));
}

}  // namespace

absl::Status CheckWorkload(const Workload& workload, const Model& model,
                           const Deployment& deployment) {
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("input_tokens", workload.input_tokens, 1, kMaxPositions));
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("output_tokens", workload.output_tokens, 1, kMaxPositions));
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("concurrency", workload.concurrency, 1, kMaxConcurrency));
  if (const double share = workload.cached_input_share;
      !(share >= 0 && share <= 1))
    return InvalidField("cached_input_share",
                        absl::StrFormat("is %g; set it from 0 to 1", share));
  TILEPLAN_RETURN_IF_ERROR(CheckAcceptedLength(
      workload.accepted_length, Ranks(model, deployment).DraftTokens()));
  // Two tokens are the least that there is anything to time in.
  const int64_t longest = LongestSequence(model, deployment);
  if (workload.SequenceTokens() <= std::max<int64_t>(longest, 2))
    return absl::OkStatus();
  return InvalidField("",
                      absl::StrFormat("has %d tokens in and out, but %s %d; "
                                      "the engine would refuse such a request",
                                      workload.SequenceTokens(),
                                      deployment.max_sequence_tokens
                                          ? "max_sequence_tokens is"
                                          : "the model's longest sequence is",
                                      longest));
}

Workload WithUsualLengths(Workload workload, const Model& model,
                          const Deployment& deployment) {
  const int64_t longest = LongestSequence(model, deployment);
  const auto beside = [&](int64_t other) {
    return std::clamp<int64_t>(other > 0 ? longest - other : longest / 2, 1,
                               kUsualLengthTokens);
  };
  if (workload.input_tokens == 0)
    workload.input_tokens = beside(workload.output_tokens);
  if (workload.output_tokens == 0)
    workload.output_tokens = beside(workload.input_tokens);
  return workload;
}

ServingModel::ServingModel(const Ranks& ranks, const Memory& memory)
    : ranks_(ranks),
      memory_(memory),
      gpu_(ranks.deployment.device, BuiltInConstants(ranks.arch)),
      work_(WorkOf(ranks)),
      planner_(ranks.engine.memory.new_cache_planner(ranks)) {}

LoopLimits ServingModel::LimitsFor(const Workload& workload) const {
  double running = Real(memory_.limits.sequence_count);
  if (memory_.division) {
    const Capacity& capacity = memory_.division->capacity;
    running = Real(capacity.sequence_count);
    // Requests are at all points of their lives, and share no prefix.
    if (capacity.token_count)
      running = std::min(
          running, std::floor(planner_->SequencesIn(
                       capacity, workload.input_tokens +
                                     CeilDiv(workload.output_tokens, 2))));
  }
  return {std::max(running, 1.0), Real(memory_.limits.batched_tokens)};
}

int64_t ServingModel::MostRunning(const Workload& workload) const {
  return std::min<int64_t>(std::llround(LimitsFor(workload).running_requests) *
                               ranks_.layout.data_parallel,
                           kMaxConcurrency);
}

ServingPoint ServingModel::Predict(const Workload& workload,
                                   const Correction& correction,
                                   Duty duty) const {
  ServingPoint point =
      PredictLoop(gpu_, work_, LimitsFor(workload), workload, duty);
  correction.Apply(ranks_.layout.GpuCount(), point);
  if (kMeasuredArchs[NearestMeasured(ranks_.arch)] != ranks_.arch)
    point.typical_error *= 2;
  return point;
}

void ServingModel::Annotate(ServingPoint& point) const {
  Workload workload = point.workload;
  // The engine would refuse the longest of varied requests.
  workload.equal_lengths |=
      Real(workload.SequenceTokens()) / (1 - kLengthSpread) >=
      Real(memory_.settings.sequence_tokens);
  point.benchmark = ranks_.engine.serving.benchmark(ranks_, workload);
  point.is_extrapolated = IsExtrapolated(ranks_, memory_, point);
}

ServingPoint ServingModel::Report(const Workload& workload,
                                  const Correction& correction) const {
  ServingPoint point = Predict(workload, correction);
  Annotate(point);
  return point;
}

int64_t ServingModel::PredictionWork(const Correction& correction) const {
  return 16 + std::ssize(work_.linears) + std::ssize(work_.reductions) +
         std::ssize(work_.states) +
         4 * (std::ssize(work_.experts) + std::ssize(work_.attention)) +
         correction.run_count() / 2;
}

}  // namespace tileplan::llm
