#include "server/gemm/calibrated/fit/marking.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "server/base/arithmetic.h"

namespace tileplan::calibrated {
namespace {

constexpr int64_t kSmallM = 256;

// The log of each tile's best time over the problem's.
std::map<Mnk, double> TileLosses(const std::vector<Timing>& timings) {
  std::map<Mnk, double> losses;
  for (const Timing& timing : timings)
    losses.emplace(timing.config.tile,
                   std::log(timing.time_us / timings[0].time_us));
  return losses;
}

bool HasSidesOf(const Case& winner, const Mnk& tile) {
  const Mnk& won = winner.timed.timings[0].config.tile;
  return won.m == tile.m && won.n == tile.n;
}

}  // namespace

std::optional<double> Marker::Mean::Value() const {
  if (count == 0) return std::nullopt;
  return sum / Real(count);
}

std::optional<double> Marker::Mean::Exp() const {
  if (count == 0) return std::nullopt;
  return std::exp(*Value());
}

void Marker::AddMatch(const Case& each, double share) {
  match_.Add(share);
  if (each.timed.problem.shape.m <= kSmallM) small_m_match_.Add(share);
}

void Marker::AddRanking(const Case& each, std::span<const Choice> choices) {
  const std::vector<Timing>& timings = each.timed.timings;
  std::vector<const Choice*> picks;
  for (const Choice& choice : choices) {
    if (choice.score == choices[0].score) picks.push_back(&choice);
    const Timing& timing = timings[each.is_winner ? 0 : choice.candidate_index];
    if (timing.time_us > 0 &&
        ConfigKey(timing.config) == ConfigKey(choice.config)) {
      time_errors_.push_back(
          std::abs(choice.predicted_us / timing.time_us - 1));
    }
  }
  if (each.is_winner) {
    Mean agrees;
    for (const Choice* pick : picks)
      agrees.Add(HasSidesOf(each, pick->config.tile) ? 1 : 0);
    AddMatch(each, agrees.Value().value_or(0));
    return;
  }

  std::vector<const Timing*> picked;
  for (const Choice* pick : picks)
    picked.push_back(&timings[pick->candidate_index]);
  for (size_t i = 0; choices.empty() && i < timings.size(); ++i)
    picked.push_back(&timings[i]);
  const std::map<Mnk, double> losses = TileLosses(timings);
  std::set<Mnk> tiles;
  Mean tile_loss;
  Mean config_loss;
  for (const Timing* timing : picked) {
    config_loss.Add(std::log(timing->time_us / timings[0].time_us));
    if (tiles.insert(timing->config.tile).second)
      tile_loss.Add(losses.at(timing->config.tile));
  }
  log_regret_.Add(*tile_loss.Value());
  log_config_regret_.Add(*config_loss.Value());

  // Candidates come fastest first, and a tie must not profit by that.
  double top_4_loss = *config_loss.Value();
  for (size_t i = 0; i < std::min<size_t>(4, choices.size()); ++i) {
    if (choices.size() > 4 && choices[i].score == choices[4].score) break;
    top_4_loss = std::min(top_4_loss,
                          std::log(timings[choices[i].candidate_index].time_us /
                                   timings[0].time_us));
  }
  log_top_4_regret_.Add(top_4_loss);
}

void Marker::AddTile(const Case& each, const Mnk& tile) {
  if (each.is_winner) return AddMatch(each, HasSidesOf(each, tile) ? 1 : 0);
  const std::map<Mnk, double> losses = TileLosses(each.timed.timings);
  const auto found = losses.find(tile);
  log_regret_.Add(found != losses.end()
                      ? found->second
                      : std::ranges::max_element(
                            losses, {}, &std::pair<const Mnk, double>::second)
                            ->second);
}

void Marker::AddConfig(const Case& each, const KernelConfig& config) {
  const std::vector<Timing>& timings = each.timed.timings;
  if (!each.is_winner) {
    const auto timing = std::ranges::find(
        timings, ConfigKey(config),
        [](const Timing& one) { return ConfigKey(one.config); });
    if (timing == timings.end()) return;
    log_config_regret_.Add(std::log(timing->time_us / timings[0].time_us));
  }
  AddTile(each, config.tile);
}

Marks Marker::Total(std::string predictor) {
  Marks marks = {std::move(predictor),    log_regret_.count + match_.count,
                 log_regret_.Exp(),       log_config_regret_.Exp(),
                 log_top_4_regret_.Exp(), match_.Value(),
                 small_m_match_.Value()};
  if (time_errors_.empty()) return marks;
  const auto middle = time_errors_.begin() + std::ssize(time_errors_) / 2;
  std::ranges::nth_element(time_errors_, middle);
  marks.time_error = *middle;
  return marks;
}

}  // namespace tileplan::calibrated
