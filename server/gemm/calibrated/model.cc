#include "server/gemm/calibrated/model.h"

#include <algorithm>

#include "server/base/error.h"
#include "server/gemm/calibrated/built_in.h"
#include "server/gemm/calibrated/selector.h"
#include "server/gemm/kernels/triton/engine_default.h"

namespace tileplan::calibrated {
namespace {

void PrepareTimes(const kernels::Target& target, const GemmFormat& format,
                  Prepared& prepared) {
  const std::vector<kernels::Candidate>& offered = prepared.menu.offered;
  std::vector<TileWork> works;
  for (size_t i = 0; i < offered.size(); ++i) {
    const KernelConfig& config = offered[i].config;
    prepared.offered.Add(
        {&works.emplace_back(CountTile(target, format, config)), 1});
    if (i + 1 < offered.size() && offered[i + 1].config.tile == config.tile &&
        offered[i + 1].config.split_k == config.split_k)
      continue;
    prepared.families.push_back({i + 1 - works.size(), i + 1});
    prepared.family_bounds.Add(works);
    works.clear();
  }
}

}  // namespace

Model::Model(Calibration calibration, int64_t cache_bytes)
    : calibration_(std::move(calibration)), prepared_(cache_bytes) {
  std::map<Electorate, std::vector<const Winner*>> winners;
  for (const Winner& winner : calibration_.winners) {
    if (const auto electorate = Electorate::Of(
            winner.board.profile->arch, winner.kernel, winner.problem.format))
      winners[*electorate].push_back(&winner);
  }
  for (auto& [electorate, its_own] : winners)
    voters_.emplace(electorate, std::move(its_own));
  for (const TimedProblem& timed : calibration_.timed) {
    const GemmFormat& format = timed.problem.format;
    const Lineage lineage(timed.board.profile->arch, timed.kernel, format);
    tables_[KeyOf(timed.board, timed.kernel, format)].Add(
        timed, FindConstants(calibration_.constants, lineage).second.values);
  }
  for (auto& [key, table] : tables_) table.Finish();
}

Model::TableKey Model::KeyOf(const Board& board, Kernel kernel,
                             const GemmFormat& format) {
  return {board.profile,    board.cu_count,      kernel,
          IsScaled(format), Bits(format.a.type), Bits(format.b.type)};
}

const NeighbourTable& Model::TableFor(const Board& board, Kernel kernel,
                                      const GemmFormat& format) const {
  const auto found = tables_.find(KeyOf(board, kernel, format));
  return found == tables_.end() ? no_table_ : found->second;
}

void Model::PrepareVote(const kernels::Target& target, const GemmFormat& format,
                        Prepared& prepared) const {
  const std::vector<KernelConfig> defaults =
      kernels::EngineDefaults(target, format);
  const std::vector<kernels::Candidate>& offered = prepared.menu.offered;
  for (size_t i = 0; i < offered.size(); ++i) {
    if (std::ranges::any_of(defaults, [&](const KernelConfig& each) {
          return ConfigKey(each) == ConfigKey(offered[i].config);
        }))
      prepared.default_places.push_back(i);
  }
  // With no voters at all, the formula is being judged alone.
  if (defaults.empty() || voters_.empty()) return;
  // The vote carries over to another board, but not to another architecture.
  // This holds while a model's winners are left out to judge it.
  const bool knows_arch =
      std::ranges::any_of(BuiltIn().winners, [&](const Winner& winner) {
        return winner.board.profile->arch == target.arch;
      });
  const auto electorate = Electorate::Of(target.arch, target.kernel, format);
  const auto voters = electorate ? voters_.find(*electorate) : voters_.end();
  if (knows_arch && voters != voters_.end()) {
    prepared.tally.emplace(voters->second, defaults, offered,
                           prepared.families);
  } else {
    // On an H100 the formula's own favourites were 13% slower than the best,
    // and the default 2%.
    prepared.keeps_default = target.is_nvidia || !knows_arch;
  }
}

absl::StatusOr<std::unique_ptr<Selector>> Model::NewSelector(
    const Selection& selection) {
  TILEPLAN_RETURN_IF_ERROR(kernels::CheckHasCandidates(selection));
  if (selection.device.figures.memory_gb_per_s == 0) {
    return InvalidField("device.custom.memory_gb_per_s",
                        "is unset, and the calibrated model needs it; set it, "
                        "or name a base_profile");
  }
  return NewCalibratedSelector(*this, selection);
}

std::shared_ptr<const Prepared> Model::Prepare(
    const kernels::Target& target, const GemmFormat& format,
    const std::optional<CandidateSet>& candidates) {
  Key key = {target, format, candidates};
  if (auto cached = prepared_.Find(key)) return cached;
  auto made = std::make_shared<Prepared>(Prepared{
      .menu = kernels::Menu(target, format, candidates),
      .constants =
          &FindConstants(calibration_.constants,
                         Lineage(target.arch, target.kernel, format))});
  PrepareTimes(target, format, *made);
  PrepareVote(target, format, *made);
  constexpr int64_t kFixedBytes = 1024;
  constexpr int64_t kBytesPerCandidate =
      2 * sizeof(KernelConfig) +
      2 * sizeof(TileBatch::Group) / TileBatch::kLanes;
  prepared_.Insert(std::move(key), made,
                   kFixedBytes + (made->tally ? made->tally->bytes() : 0) +
                       kBytesPerCandidate * (std::ssize(made->menu.offered) +
                                             std::ssize(made->menu.refused)));
  return made;
}

}  // namespace tileplan::calibrated
