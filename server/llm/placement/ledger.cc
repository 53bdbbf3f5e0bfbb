#include "server/llm/placement/ledger.h"

#include <algorithm>
#include <utility>

#include "server/base/arithmetic.h"
#include "server/llm/engine/overhead.h"

namespace tileplan::llm {
namespace {

// On public logs the estimate is rarely off by as much. None has sparse
// attention, where one report shows far more.
constexpr double kMarginShareOfReserve = 0.25;
constexpr double kSparseMarginShareOfReserve = 0.5;
// With the reserve given, only the count of the weights can be wrong.
constexpr double kMarginShareOfWeights = 0.005;

int64_t MarginBytes(const Ranks& ranks, const Division& division) {
  if (ranks.deployment.reserved_bytes) {
    return static_cast<int64_t>(
        kMarginShareOfWeights *
        Real(division.usable_bytes - division.cache_bytes));
  }
  // The engine's headroom is a rule, and no estimate.
  const double estimate =
      Real(division.reserved_bytes - division.reserve.headroom_bytes);
  const double share = HasIndexer(ranks.model) ? kSparseMarginShareOfReserve
                                               : kMarginShareOfReserve;
  const auto doubtful_bytes = ranks.engine.memory.doubtful_bytes;
  return static_cast<int64_t>(std::max(
             ranks.engine.memory.least_margin_share * Real(ranks.MemoryBytes()),
             share * estimate)) +
         (doubtful_bytes != nullptr
              ? doubtful_bytes(ranks, division.settings, division.overhead)
              : 0);
}

}  // namespace

Ledger::Ledger(const Ranks& ranks, std::vector<RankMemory> groups)
    : ranks_(ranks),
      groups_(std::move(groups)),
      planner_(ranks.engine.memory.new_cache_planner(ranks)) {}

const std::vector<RankMemory>& Ledger::GroupsUnder(const Settings& settings) {
  const MemoryRules& rules = ranks_.engine.memory;
  const StepLimits limits = rules.step_limits(ranks_, settings);
  if (limits == limits_) return groups_;
  limits_ = limits;
  for (RankMemory& group : groups_) {
    group.buffer_bytes = rules.buffer_bytes(ranks_, group.stage, limits);
  }
  return groups_;
}

Division Ledger::Divide(const Settings& settings) {
  ++division_count_;
  const MemoryRules& rules = ranks_.engine.memory;
  Division out = {settings, rules.share(ranks_, settings),
                  EstimateOverhead(ranks_, settings)};
  const std::optional<int64_t> given_bytes = ranks_.deployment.reserved_bytes;
  if (!given_bytes) out.reserve = rules.reserve(ranks_, settings, out.overhead);
  out.reserved_bytes = given_bytes.value_or(out.reserve.Total());
  out.usable_bytes =
      static_cast<int64_t>(out.share * Real(ranks_.MemoryBytes())) -
      out.reserved_bytes -
      (rules.image_cache_bytes != nullptr
           ? rules.image_cache_bytes(ranks_.model)
           : 0);
  std::vector<int64_t> stage_bytes(ranks_.layout.pipeline_parallel,
                                   out.usable_bytes);
  for (const RankMemory& group : GroupsUnder(settings)) {
    int64_t& bytes = stage_bytes[group.stage_index];
    bytes = std::min(bytes, out.usable_bytes - group.WeightBytes());
  }
  out.cache_bytes = std::ranges::min(stage_bytes);
  out.capacity = planner_->Divide(stage_bytes, settings, out.overhead);
  out.margin_bytes = MarginBytes(ranks_, out);
  for (int64_t& bytes : stage_bytes) bytes -= out.margin_bytes;
  out.cautious = planner_->Divide(stage_bytes, settings, out.overhead);
  return out;
}

}  // namespace tileplan::llm
