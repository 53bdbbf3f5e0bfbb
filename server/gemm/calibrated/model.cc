#include "server/gemm/calibrated/model.h"

#include "server/base/error.h"
#include "server/gemm/calibrated/selector.h"

namespace tileplan::calibrated {

Model::Model(Calibration calibration, int64_t cache_bytes)
    : calibration_(std::move(calibration)), prepared_(cache_bytes) {
  for (const Winner& winner : calibration_.winners) {
    tables_[KeyOf(winner.board, true, winner.kernel, winner.problem.format)]
        .Add(winner);
  }
  for (const TimedProblem& timed : calibration_.timed) {
    const GemmFormat& format = timed.problem.format;
    const Lineage lineage(timed.board.profile->arch, timed.kernel, format);
    tables_[KeyOf(timed.board, false, timed.kernel, format)].Add(
        timed, FindConstants(calibration_.constants, lineage).second.values);
  }
  for (auto& [key, table] : tables_) table.Finish();
}

Model::TableKey Model::KeyOf(const Board& board, bool is_shared, Kernel kernel,
                             const GemmFormat& format) {
  return {is_shared ? nullptr : board.profile,
          is_shared ? 0 : board.cu_count,
          board.profile->arch,
          kernel,
          IsScaled(format),
          Bits(format.a.type),
          Bits(format.b.type)};
}

const NeighbourTable& Model::TableFor(const Board& board, Kernel kernel,
                                      const GemmFormat& format) const {
  auto found = tables_.find(KeyOf(board, false, kernel, format));
  if (found == tables_.end())
    found = tables_.find(KeyOf(board, true, kernel, format));
  return found == tables_.end() ? no_table_ : found->second;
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
  for (const kernels::Candidate& candidate : made->menu.offered) {
    made->offered.Add(CountTile(target, format, candidate.config));
  }
  constexpr int64_t kFixedBytes = 1024;
  constexpr int64_t kBytesPerCandidate =
      2 * sizeof(KernelConfig) + sizeof(TileBatch::Group) / TileBatch::kLanes;
  prepared_.Insert(
      std::move(key), made,
      kFixedBytes + kBytesPerCandidate * (std::ssize(made->menu.offered) +
                                          std::ssize(made->menu.refused)));
  return made;
}

}  // namespace tileplan::calibrated
