// `tileplan evaluate` and `tileplan calibrate`, which read files and call no
// server.

#include <algorithm>
#include <functional>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/commands/commands.h"
#include "client/cli/render/output.h"
#include "client/cli/render/print_marks.h"
#include "client/cli/render/progress.h"
#include "server/base/error.h"
#include "server/base/gzip.h"
#include "server/export/export.h"
#include "server/export/token_ranges.h"
#include "server/gemm/calibrated/built_in.h"
#include "server/gemm/calibrated/calibration_json.h"
#include "server/gemm/calibrated/fit/evaluate.h"
#include "server/gemm/calibrated/fit/learn.h"
#include "server/gemm/kernels/triton/engine_default.h"
#include "server/local/output.h"
#include "server/report/model_text.h"

namespace tileplan::cli {
namespace {

using calibrated::Calibration;
using calibrated::Fitting;
using calibrated::Report;

absl::StatusOr<calibrated::Measurements> Read(
    const std::vector<std::string>& paths, bool with_near_best = false) {
  const Progress progress("reading the timings");
  TILEPLAN_ASSIGN_OR_RETURN(
      calibrated::Measurements measurements,
      calibrated::ReadMeasurements(paths, with_near_best));
  for (const std::string& note : measurements.notes) Tell(note);
  return measurements;
}

absl::StatusOr<Calibration> BuiltInWith(const std::string& path) {
  if (path.empty()) return calibrated::BuiltIn();
  const Progress progress("reading the calibration");
  TILEPLAN_ASSIGN_OR_RETURN(Calibration user,
                            calibrated::ReadCalibration(path));
  return Merged(calibrated::BuiltIn(), std::move(user));
}

// What would go if `learnt` replaced the file. A slip of the shell must not
// cost hours of timings. Null stands for a calibration that is yet to be
// learnt.
std::string LossTo(const Calibration* learnt, const std::string& path) {
  const absl::StatusOr<Calibration> old = calibrated::ReadCalibration(path);
  if (!old.ok()) return "it is not a calibration that this release reads";
  if (learnt == nullptr) return "";
  if (const int64_t count = CountMissing(old->timed, learnt->timed); count > 0)
    return absl::StrCat(
        "it holds ", report::Counted(count, "timing"),
        " that the new calibration lacks; give their files too");
  // Constants that came with timings can be fitted again from those.
  const bool loses_fit =
      old->timed.empty() &&
      std::ranges::any_of(old->constants, [&](const auto& set) {
        return !learnt->constants.contains(set.first);
      });
  return loses_fit ? "it holds constants that the new calibration lacks" : "";
}

local::Output OutputOf(const LearnFlags& flags, const Calibration* learnt) {
  return {flags.output, std::bind_front(LossTo, learnt), flags.force};
}

// Returns what it wrote, in words.
absl::StatusOr<std::string> LearnAndWrite(
    const calibrated::Measurements& measurements, Fitting fitting,
    const LearnFlags& flags) {
  const Progress progress("learning from the timings");
  Calibration learnt = Learn(measurements, fitting);
  if (flags.from_scratch) learnt.timed.clear();
  if (learnt.timed.empty() && learnt.constants.empty()) {
    return absl::InvalidArgumentError(
        "these files hold only tuners' winners, which need --refit");
  }
  std::set<std::string> winners_files;
  for (const calibrated::Case& each : measurements.cases) {
    if (each.is_winner && fitting == Fitting::kNone &&
        winners_files.insert(each.file).second) {
      Tell(absl::StrCat(
          "left out ", absl::Utf8SafeCHexEscape(each.file),
          ": by its name it holds tuners' winners, which need --refit"));
    }
  }
  int64_t size_bytes = 0;
  WriteJson(learnt,
            [&](absl::string_view piece) { size_bytes += std::ssize(piece); });
  if (size_bytes > calibrated::kMaxCalibrationBytes) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the calibration would take %d bytes, and a server "
                        "reads at most %d; give fewer timings",
                        size_bytes, calibrated::kMaxCalibrationBytes));
  }
  std::string text;
  text.reserve(size_bytes);
  WriteJson(learnt,
            [&](absl::string_view piece) { absl::StrAppend(&text, piece); });
  if (flags.output.ends_with(".gz")) text = Gzipped(text);
  TILEPLAN_RETURN_IF_ERROR(OutputOf(flags, &learnt).Write(text));
  return absl::StrFormat("%d timed problems and %d sets of constants",
                         learnt.timed.size(), learnt.constants.size());
}

absl::StatusOr<std::vector<KernelConfig>> FilePicks(
    CostModel& model, const Selection& selection, const Problem& weight,
    std::span<const int64_t> token_counts) {
  WorkBudget budget(INT64_MAX);
  TILEPLAN_ASSIGN_OR_RETURN(
      const std::optional<exports::TokenRanges> file,
      exports::PlanTokenRanges(model, selection, weight,
                               exports::ExportOptions().max_configs, budget));
  std::vector<KernelConfig> picks;
  for (const int64_t m : token_counts) {
    Problem problem = weight;
    problem.shape.m = m;
    picks.push_back(
        file && !file->is_needless
            ? std::ranges::lower_bound(file->ranges,
                                       std::min(m, exports::kLastTokenCount),
                                       {}, &exports::TokenRange::max_m)
                  ->config
            : *kernels::EngineDefault(kernels::Target(selection), problem));
  }
  return picks;
}

// Each sweep's marks as they would be served, before and after.
std::vector<Report> Compare(const calibrated::Measurements& measurements,
                            Fitting fitting) {
  const Progress progress("cross-validating");
  std::vector<Report> before = Evaluate(
      measurements,
      {[](int) { return calibrated::BuiltIn(); }, 1, /*only_served=*/true});
  const std::vector<Report> after =
      Evaluate(measurements, {LearnByFold(measurements, fitting),
                              calibrated::kFoldCount, /*only_served=*/true});
  for (size_t i = 0; i < before.size(); ++i) {
    before[i].marks = {before[i].marks.back(), after[i].marks.back()};
    before[i].marks[0].predictor = "before";
    before[i].marks[1].predictor = "after";
  }
  return before;
}

}  // namespace

absl::Status RunEvaluate(const CommonFlags& common, const LearnFlags& flags) {
  TILEPLAN_ASSIGN_OR_RETURN(const calibrated::Measurements measurements,
                            Read(flags.paths, /*with_near_best=*/true));
  TILEPLAN_ASSIGN_OR_RETURN(Calibration given, BuiltInWith(common.calibration));
  std::vector<calibrated::PickRule> rules = calibrated::UsualPickRules();
  const int64_t max_configs = exports::ExportOptions().max_configs;
  rules.push_back(
      {absl::StrCat("file of ", max_configs, " configs"), FilePicks});
  if (flags.tables) rules.push_back(calibrated::TableRule(max_configs));
  std::optional<Progress> progress(std::in_place, "scoring the models");
  TILEPLAN_ASSIGN_OR_RETURN(const auto pick_reports,
                            JudgePicks(measurements, given, rules));
  calibrated::Examination examination;
  if (flags.cross_validate) {
    examination = {LearnByFold(measurements, Fitting::kFromScratch),
                   calibrated::kFoldCount};
  } else {
    examination = {
        [given = std::move(given)](int) mutable { return std::move(given); }};
  }
  const std::vector<Report> reports = Evaluate(measurements, examination);
  progress.reset();
  if (common.json) {
    PrintReportsAsJson(reports, pick_reports);
    return absl::OkStatus();
  }
  if (!pick_reports.empty()) PrintPickReports(pick_reports);
  if (reports.empty()) return absl::OkStatus();
  if (!pick_reports.empty()) absl::PrintF("\n");
  absl::PrintF(
      "Regret is the picked time over the best. Match is agreement with a "
      "tuner.\n%s\n",
      flags.cross_validate ? "Each problem is scored by a fit and a table that "
                             "never saw its weight."
                           : "If the model learnt from these files, the "
                             "figures flatter it: use --cross-validate.");
  PrintReports(reports);
  return absl::OkStatus();
}

absl::Status RunCalibrate(const CommonFlags& common, const LearnFlags& flags) {
  TILEPLAN_RETURN_IF_ERROR(OutputOf(flags, nullptr).Check());
  TILEPLAN_ASSIGN_OR_RETURN(const calibrated::Measurements measurements,
                            Read(flags.paths));
  const Fitting fitting = flags.from_scratch ? Fitting::kFromScratch
                          : flags.refit      ? Fitting::kRefit
                                             : Fitting::kNone;
  TILEPLAN_ASSIGN_OR_RETURN(const std::string written,
                            LearnAndWrite(measurements, fitting, flags));
  const std::vector<Report> reports = Compare(measurements, fitting);
  if (common.json) {
    PrintReportsAsJson(reports);
    return absl::OkStatus();
  }
  absl::PrintF(
      "Wrote %s to %s\n"
      "A timed problem now gets its fastest config. The regret below is for "
      "other weights,\n"
      "cross-validated: each is scored by a calibration that never saw it.\n",
      written, absl::Utf8SafeCHexEscape(flags.output));
  PrintReports(reports);
  return absl::OkStatus();
}

}  // namespace tileplan::cli
