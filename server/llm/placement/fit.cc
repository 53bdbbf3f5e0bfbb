#include "server/llm/placement/fit.h"

#include <algorithm>
#include <optional>

#include "server/base/arithmetic.h"

namespace tileplan::llm {
namespace {

constexpr int64_t kLengthStepTokens = 256;  // Whole blocks, in either engine.
// Whatever it holds, a cache is too small to trust if it is no larger than the
// error that the estimate is tested to.
constexpr double kLeastCacheShareOfMemory = 0.05;
constexpr double kLeastCacheBytes = 4 * 0x1p30;

// With the margin, and in any case a tenth to spare.
bool HoldsItsSequences(const Division& division) {
  const int64_t most = division.capacity.most_sequence_count;
  return division.capacity.sequence_count <=
         std::min(division.cautious.most_sequence_count, most - most / 10);
}

class Fitter {
 public:
  Fitter(const Ranks& ranks, Ledger& ledger)
      : ranks_(ranks), given_(ranks.deployment), ledger_(ledger) {}

  std::optional<Division> Settle(Settings settings) {
    Division division = ledger_.Divide(settings);
    if (division.cautious.holds_sequence && HoldsItsSequences(division))
      return IfItServes(division);
    // Fewer sequences leave more memory, and a greater length may allow fewer.
    const int64_t longest = settings.sequence_tokens;
    if (!given_.max_sequence_tokens)
      settings.sequence_tokens = std::min(longest, kLeastSequenceTokens);
    LimitSequences(settings);
    if (settings.sequence_tokens < longest) {
      Lengthen(longest, settings);
      LimitSequences(settings);
    }
    return IfItServes(ledger_.Divide(settings));
  }

 private:
  void LimitSequences(Settings& settings) {
    if (given_.max_sequences || HoldsItsSequences(ledger_.Divide(settings)))
      return;
    const int64_t most =
        ranks_.engine.memory.step_limits(ranks_, settings).sequence_count;
    const int64_t count = LargestPassing(1, most, [&](int64_t tried) {
      settings.sequence_count = tried;
      return HoldsItsSequences(ledger_.Divide(settings));
    });
    // Graphs are captured for multiples of 8.
    settings.sequence_count = count < 8 ? count : count / 8 * 8;
  }

  void Lengthen(int64_t longest, Settings& settings) {
    const auto holds = [&](int64_t steps) {
      settings.sequence_tokens = std::min(steps * kLengthStepTokens, longest);
      return ledger_.Divide(settings).cautious.holds_sequence;
    };
    const int64_t least = settings.sequence_tokens / kLengthStepTokens;
    if (!holds(least)) return;
    settings.sequence_tokens = std::min(
        LargestPassing(least, CeilDiv(longest, kLengthStepTokens), holds) *
            kLengthStepTokens,
        longest);
  }

  std::optional<Division> IfItServes(const Division& division) const {
    const Capacity& capacity = division.capacity;
    bool serves = capacity.holds_sequence &&
                  capacity.sequence_count <= capacity.most_sequence_count;
    if (!given_.max_sequence_tokens) {
      const double least_bytes =
          given_.reserved_bytes
              ? 0
              : std::min(kLeastCacheBytes,
                         kLeastCacheShareOfMemory * Real(ranks_.MemoryBytes()));
      const int64_t least_count = std::min(
          {kLeastSequenceCount, given_.max_sequences.value_or(INT64_MAX),
           given_.max_batched_tokens.value_or(INT64_MAX)});
      serves &= division.cautious.holds_sequence &&
                Real(division.cache_bytes) >= least_bytes &&
                capacity.sequence_count >= least_count;
    }
    return serves ? std::optional(division) : std::nullopt;
  }

  const Ranks& ranks_;
  const Deployment& given_;
  Ledger& ledger_;
};

}  // namespace

Settings GivenSettings(const Ranks& ranks) {
  const Deployment& given = ranks.deployment;
  return {given.max_sequence_tokens.value_or(
              ranks.engine.support.longest_tokens(ranks.model.positions)),
          given.max_sequences, given.max_batched_tokens,
          given.memory_utilization};
}

Fit FindFit(const Ranks& ranks, Ledger& ledger) {
  const Settings given = GivenSettings(ranks);
  const Division plain = ledger.Divide(given);
  // No setting helps weights that are far larger than the GPU.
  if (plain.usable_bytes - plain.cache_bytes > 2 * ranks.MemoryBytes())
    return {plain, false};
  Fitter fitter(ranks, ledger);
  if (const auto division = fitter.Settle(given)) return {*division, true};
  const Settings frugal = ranks.engine.memory.frugal_settings(ranks, given);
  if (frugal != given) {
    if (const auto division = fitter.Settle(frugal)) return {*division, true};
  }
  return {plain, false};
}

}  // namespace tileplan::llm
