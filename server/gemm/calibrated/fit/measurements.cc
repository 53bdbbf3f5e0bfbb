#include "server/gemm/calibrated/fit/measurements.h"

#include <zlib.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/escaping.h"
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
  // `variant` outlives this.
  void Add(const TimedProblem& timed, absl::string_view variant) {
    for (const Timing& timing : timed.timings)
      runs_.push_back({timing, variant});
    for (const KernelConfig& config : timed.failures)
      runs_.push_back({{config, kFailed}, variant});
  }

  int32_t size() const { return static_cast<int32_t>(runs_.size()); }

  bool HasVariant(absl::string_view variant) const {
    return std::ranges::count(runs_, variant, &Run::variant) > 0;
  }

  // `whole` is any of those added, or has their problem.
  TimedProblem Merged(const TimedProblem& whole) && {
    TimedProblem merged = {whole.board, whole.kernel, whole.problem};
    std::vector<Run> runs = std::move(runs_);
    std::ranges::sort(runs, {}, [](const Run& run) {
      return std::tuple(KeyOf(run.timing.config), run.HasFailed(), run.variant,
                        run.timing.time_us);
    });
    merged.timings.reserve(runs.size());
    for (auto first = runs.begin(), last = first; first != runs.end();
         first = last) {
      const auto is_same = [&](const Run& run) {
        return KeyOf(run.timing.config) == KeyOf(first->timing.config);
      };
      if (first->HasFailed()) {
        if (first == runs.begin() || !is_same(first[-1]))
          merged.failures.push_back(first->timing.config);
        last = first + 1;
        continue;
      }
      last = std::find_if(first, runs.end(), [&](const Run& run) {
        return !is_same(run) || run.HasFailed() ||
               run.variant != first->variant;
      });
      const auto count = last - first;
      merged.timings.push_back(
          {first->timing.config, (first[(count - 1) / 2].timing.time_us +
                                  first[count / 2].timing.time_us) /
                                     2});
    }
    merged.timings.shrink_to_fit();
    std::ranges::stable_sort(merged.timings, {}, &Timing::time_us);
    return merged;
  }

 private:
  static constexpr double kFailed = -1;

  struct Run {
    bool HasFailed() const { return timing.time_us == kFailed; }

    Timing timing;
    absl::string_view variant;
  };

  std::vector<Run> runs_;
};

absl::Status AddFile(const fs::path& path, bool with_near_best,
                     Measurements& all) {
  const std::string name = path.filename();
  const bool has_winners = absl::StartsWithIgnoreCase(name, "winners");
  std::set<std::string> texts;
  const auto kept = [&](const std::string& text) -> absl::string_view {
    return *texts.insert(text).first;
  };
  // Each winner stands alone, so its config is part of its key.
  using Key = std::tuple<absl::string_view, absl::string_view, ProblemKey,
                         ConfigKey, bool>;
  std::map<Key, std::pair<TimedProblem, Runs>> problems;
  const auto take = [&](const Row& row) {
    const TimedProblem& run = row.run;
    const ConfigKey winner(has_winners ? run.timings[0].config
                                       : KernelConfig());
    auto& [whole, runs] = problems[{kept(row.source), kept(row.family),
                                    KeyOf(run), winner, row.is_near_best}];
    whole = {run.board, run.kernel, run.problem};
    runs.Add(run, kept(row.variant));
  };
  TILEPLAN_ASSIGN_OR_RETURN(
      const std::vector<std::string> notes,
      ReadRows(path, {has_winners, with_near_best}, take));
  for (const std::string& note : notes)
    all.notes.push_back(
        absl::StrCat(absl::Utf8SafeCHexEscape(path.string()), ": ", note));
  while (!problems.empty()) {
    auto node = problems.extract(problems.begin());
    auto& [whole, runs] = node.mapped();
    const auto& [source, family, problem, winner, is_near_best] = node.key();
    Case each = {
        name, std::string(source), std::string(family),       has_winners,
        {},   runs.size(),         runs.HasVariant("from_32")};
    each.timed = std::move(runs).Merged(whole);
    (is_near_best ? all.near_best : all.cases).push_back(std::move(each));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<fs::path>> FilesAt(const std::string& path,
                                              std::vector<std::string>& notes) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return std::vector<fs::path>{path};
  const std::set<fs::path> entries(fs::directory_iterator(path, error), {});
  std::vector<fs::path> files;
  for (const fs::path& entry : entries) {
    const std::string name = entry.filename();
    if (absl::EndsWithIgnoreCase(name, ".csv") && name[0] != '.') {
      files.push_back(entry);
    } else {
      notes.push_back(
          absl::StrCat("left out ", absl::Utf8SafeCHexEscape(entry.string()),
                       ", which is not a .csv file; to read it, name it"));
    }
  }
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
    std::span<const std::string> paths, bool with_near_best) {
  Measurements all;
  for (const std::string& path : paths) {
    TILEPLAN_ASSIGN_OR_RETURN(const std::vector<fs::path> files,
                              FilesAt(path, all.notes));
    for (const fs::path& file : files) {
      TILEPLAN_RETURN_IF_ERROR(InFile("measurement file", file.string(),
                                      AddFile(file, with_near_best, all)));
    }
  }
  return all;
}

std::vector<TimedProblem> TimedProblems(std::span<const Case* const> cases) {
  std::vector<const TimedProblem*> sweeps;
  for (const Case* each : cases) {
    if (!each->is_winner) sweeps.push_back(&each->timed);
  }
  std::ranges::stable_sort(
      sweeps, {}, [](const TimedProblem* each) { return KeyOf(*each); });
  std::vector<TimedProblem> timed;
  timed.reserve(sweeps.size());
  Runs runs;
  for (size_t i = 0; i < sweeps.size(); ++i) {
    runs.Add(*sweeps[i], "");
    if (i + 1 == sweeps.size() || KeyOf(*sweeps[i + 1]) != KeyOf(*sweeps[i]))
      timed.push_back(std::exchange(runs, {}).Merged(*sweeps[i]));
  }
  return timed;
}

int64_t CountMissing(std::span<const TimedProblem> old,
                     std::span<const TimedProblem> timed) {
  int64_t count = 0;
  for (const TimedProblem& problem : old) {
    std::set<decltype(KeyOf(KernelConfig()))> missing;
    for (const Timing& timing : problem.timings)
      missing.insert(KeyOf(timing.config));
    for (const KernelConfig& config : problem.failures)
      missing.insert(KeyOf(config));
    const auto same = std::ranges::lower_bound(
        timed, KeyOf(problem), {},
        [](const TimedProblem& each) { return KeyOf(each); });
    if (same != timed.end() && KeyOf(*same) == KeyOf(problem)) {
      for (const Timing& timing : same->timings)
        missing.erase(KeyOf(timing.config));
      for (const KernelConfig& config : same->failures)
        missing.erase(KeyOf(config));
    }
    count += std::ssize(missing);
  }
  return count;
}

}  // namespace tileplan::calibrated
