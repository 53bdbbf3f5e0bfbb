#include "server/gemm/calibrated/fit/measurements.h"

#include <zlib.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <tuple>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/base/error.h"
#include "server/base/file.h"
#include "server/gemm/calibrated/fit/measurement_csv.h"

namespace tileplan::calibrated {
namespace {

namespace fs = std::filesystem;

auto KeyOf(const TimedProblem& timed) {
  const auto& [shape, format, experts] = timed.problem;
  return std::tuple(timed.board.profile, timed.board.cu_count, timed.kernel,
                    format.a.type, format.b.type, format.out_type,
                    format.a.major, format.b.major, format.scale_block_k,
                    shape.m, shape.n, shape.k, shape.batch, experts.count,
                    experts.per_token, experts.Local(), experts.ungated);
}

auto KeyOf(const KernelConfig& config) {
  return std::tuple(ConfigKey(config), config.group_size_m, config.kpack,
                    config.waves_per_eu, config.matrix_instr_nonkdim);
}

using ProblemKey = decltype(KeyOf(TimedProblem()));

// Gathers one problem's runs, in an order of their own.
class Runs {
 public:
  void Add(const TimedProblem& timed, const std::string& variant) {
    whole_ = {timed.board, timed.kernel, timed.problem};
    for (const Timing& timing : timed.timings)
      repeats_[{KeyOf(timing.config), variant}].push_back(timing);
    for (const KernelConfig& config : timed.failures)
      failures_[KeyOf(config)] = config;
  }

  TimedProblem Merged() {
    for (auto& [key, repeats] : repeats_) {
      std::ranges::sort(repeats, {}, &Timing::time_us);
      whole_.timings.push_back(
          {repeats[0].config, (repeats[(repeats.size() - 1) / 2].time_us +
                               repeats[repeats.size() / 2].time_us) /
                                  2});
      failures_.erase(key.first);
    }
    std::ranges::stable_sort(whole_.timings, {}, &Timing::time_us);
    for (const auto& [key, config] : failures_)
      whole_.failures.push_back(config);
    return std::move(whole_);
  }

 private:
  using Key = decltype(KeyOf(KernelConfig()));

  TimedProblem whole_;
  std::map<std::pair<Key, std::string>, std::vector<Timing>> repeats_;
  std::map<Key, KernelConfig> failures_;
};

absl::Status AddFile(const fs::path& path, Measurements& all) {
  const std::string name = path.filename();
  const bool has_winners = absl::StartsWithIgnoreCase(name, "winners");
  TILEPLAN_ASSIGN_OR_RETURN(const std::vector<Row> rows,
                            ReadRows(path, has_winners, all));
  // Each winner stands alone, so its config is part of its key.
  using Key = std::tuple<std::string, std::string, ProblemKey, ConfigKey>;
  std::map<Key, Runs> problems;
  for (const Row& row : rows) {
    if (has_winners && row.run.timings.empty()) continue;
    const ConfigKey winner(has_winners ? row.run.timings[0].config
                                       : KernelConfig());
    problems[{row.source, row.family, KeyOf(row.run), winner}].Add(row.run,
                                                                   row.variant);
  }
  for (auto& [key, runs] : problems) {
    all.cases.push_back(
        {name, std::get<0>(key), std::get<1>(key), has_winners, runs.Merged()});
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<fs::path>> FilesAt(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return std::vector<fs::path>{path};
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(path, error)) {
    const std::string name = file.filename();
    if (absl::EndsWithIgnoreCase(name, ".csv") && name[0] != '.')
      files.push_back(file);
  }
  std::ranges::sort(files);
  if (!files.empty()) return files;
  return InFile("folder", path,
                absl::InvalidArgumentError(error ? error.message()
                                                 : "it has no .csv file"));
}

}  // namespace

int Case::Fold() const {
  const Problem& problem = timed.problem;
  const std::string weight = absl::StrCat(problem.shape.n, ",", problem.shape.k,
                                          ",", problem.experts.count);
  return static_cast<int>(
      crc32_z(0, reinterpret_cast<const Bytef*>(weight.data()), weight.size()) %
      kFoldCount);
}

absl::StatusOr<Measurements> ReadMeasurements(
    std::span<const std::string> paths) {
  Measurements all;
  for (const std::string& path : paths) {
    TILEPLAN_ASSIGN_OR_RETURN(const std::vector<fs::path> files, FilesAt(path));
    for (const fs::path& file : files) {
      TILEPLAN_RETURN_IF_ERROR(
          InFile("measurement file", file.string(), AddFile(file, all)));
    }
  }
  return all;
}

std::vector<TimedProblem> TimedProblems(std::span<const Case* const> cases) {
  std::map<ProblemKey, Runs> problems;
  for (const Case* each : cases) {
    if (!each->is_winner) problems[KeyOf(each->timed)].Add(each->timed, "");
  }
  std::vector<TimedProblem> timed;
  timed.reserve(problems.size());
  for (auto& [key, runs] : problems) timed.push_back(runs.Merged());
  return timed;
}

}  // namespace tileplan::calibrated
