#include "server/gemm/calibrated/fit/loss.h"

#include <algorithm>
#include <cmath>

namespace tileplan::calibrated {
namespace {

// Differences in log time that count as a clear preference. Tuners are noisier.
constexpr double kSweepTemperature = 0.05;
constexpr double kWinnerTemperature = 0.07;
constexpr double kOutlierShare =
    0.1;  // Of winners, taken to have won by chance.
constexpr double kTimeWeight = 5;
constexpr double kAnchorWeight = 1;
constexpr double kTimeKnee =
    0.1;  // Past this log error, the loss grows linearly.

double Residual(double loss, double sign) {
  return std::copysign(std::sqrt(2 * std::max(loss, 0.0)), sign);
}

double TimeResidual(double weight, double log_error) {
  return Residual(weight * (std::hypot(log_error, kTimeKnee) - kTimeKnee),
                  log_error);
}

// The log of the sum that turns time^(-1 / temperature) into shares.
double LogPartition(const std::vector<double>& times, double temperature) {
  const double least = std::ranges::min(times);
  const double negligible = least * std::exp(20 * temperature);
  double sum = 0;
  for (const double time : times) {
    if (time < negligible) sum += std::pow(least / time, 1 / temperature);
  }
  return std::log(sum) - std::log(least) / temperature;
}

}  // namespace

size_t Loss::TileIndex(const kernels::Target& target, const GemmFormat& format,
                       const KernelConfig& config, Unaligned unaligned) {
  const auto [found, is_new] = tile_indices_.try_emplace(
      {ConfigKey(config), target.arch, target.kernel, Bits(format.a.type),
       Bits(format.b.type), format.a.major, format.b.major, IsScaled(format),
       unaligned.a, unaligned.b},
      tiles_.size());
  if (is_new) tiles_.emplace_back(CountTile(target, format, config), unaligned);
  return found->second;
}

void Loss::Add(const Case& each, const Rivals& rivals,
               const Constants* anchor) {
  const TimedProblem& timed = each.timed;
  if (timed.timings.empty()) return;
  const kernels::Target target(timed.board.Select(timed.kernel));
  kernels::Routing routing(timed.kernel, timed.problem);
  Contest contest = {.gemms = CountGemms(target, timed.problem, routing)};
  std::vector<KernelConfig> configs;
  if (each.is_winner) {
    const auto& [config, time_us] = timed.timings[0];
    configs = rivals.Tried(each);
    contest.winner = std::ranges::find(configs, ConfigKey(config),
                                       [](const KernelConfig& one) {
                                         return ConfigKey(one);
                                       }) -
                     configs.begin();
    if (contest.winner == configs.size()) return;
    if (time_us > 0 || anchor != nullptr) {
      contest.winner_log_time = std::log(
          time_us > 0 ? time_us
                      : PredictUs(target, timed.problem, config, *anchor));
      contest.time_weight = time_us > 0 ? kTimeWeight : kAnchorWeight;
    }
    residual_count_ += 2;
  } else {
    std::vector<double> times;
    for (const Timing& timing : timed.timings) {
      configs.push_back(timing.config);
      times.push_back(timing.time_us);
      contest.log_times.push_back(std::log(timing.time_us));
    }
    const double partition = LogPartition(times, kSweepTemperature);
    for (const double log_time : contest.log_times)
      contest.shares.push_back(
          std::exp(-log_time / kSweepTemperature - partition));
    contest.time_weight = kTimeWeight / Real(std::ssize(times));
    residual_count_ += 2 * times.size();
  }
  for (const KernelConfig& config : configs) {
    for (const GemmWork& gemm : contest.gemms) {
      const size_t tile =
          TileIndex(target, timed.problem.format, config, gemm.unaligned);
      contest.launches.push_back({CountGrid(gemm, tiles_[tile].first,
                                            routing.RowBlocks(config.tile.m)),
                                  tile});
    }
  }
  contests_.push_back(std::move(contest));
}

void Loss::Evaluate(const Constants& constants, double* residuals) const {
  std::vector<TileCycles> prices;
  prices.reserve(tiles_.size());
  for (const auto& [work, unaligned] : tiles_)
    prices.push_back(PriceTile(work, unaligned, constants));
  std::vector<double> times;
  for (const Contest& contest : contests_) {
    times.assign(contest.launches.size() / contest.gemms.size(), 0);
    const Launched* launch = contest.launches.data();
    for (double& time : times) {
      for (const GemmWork& gemm : contest.gemms) {
        time += PriceGemm(gemm, tiles_[launch->tile].first,
                          prices[launch->tile], launch->grid, constants)
                    .total_us;
        ++launch;
      }
    }
    if (contest.shares.empty()) {
      const double log_time = std::log(times[contest.winner]);
      const double share = std::exp(-log_time / kWinnerTemperature -
                                    LogPartition(times, kWinnerTemperature));
      const double by_chance = kOutlierShare / Real(std::ssize(times));
      *residuals++ =
          Residual(-std::log((share + by_chance) / (1 + by_chance)), 1);
      *residuals++ =
          TimeResidual(contest.time_weight, log_time - contest.winner_log_time);
      continue;
    }
    // These terms add up to the cross-entropy less a constant, and none is
    // negative.
    const double partition = LogPartition(times, kSweepTemperature);
    for (size_t i = 0; i < times.size(); ++i) {
      const double log_time = std::log(times[i]);
      const double log_share = -log_time / kSweepTemperature - partition;
      const double measured = contest.shares[i];
      const double excess = std::exp(log_share) - measured;
      *residuals++ = Residual(
          excess +
              (measured > 0 ? measured * (std::log(measured) - log_share) : 0),
          excess);
      *residuals++ =
          TimeResidual(contest.time_weight, log_time - contest.log_times[i]);
    }
  }
}

}  // namespace tileplan::calibrated
