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
#include "google/protobuf/struct.pb.h"
#include "server/base/error.h"
#include "server/base/gzip.h"
#include "server/gemm/calibrated/calibration_json.h"
#include "server/gemm/calibrated/fit/evaluate.h"
#include "server/gemm/calibrated/fit/learn.h"
#include "server/local/output.h"

namespace tileplan::cli {
namespace {

using calibrated::Calibration;
using calibrated::Fitting;
using calibrated::Marks;
using calibrated::Report;

constexpr std::pair<const char*, std::optional<double> Marks::*> kMarkNames[] =
    {{"regret", &Marks::regret},
     {"config_regret", &Marks::config_regret},
     {"top_4_regret", &Marks::top_4_regret},
     {"match", &Marks::match},
     {"small_m_match", &Marks::small_m_match},
     {"time_error", &Marks::time_error}};

std::string Ratio(std::optional<double> value) {
  return value ? absl::StrFormat("%.3f", *value) : "-";
}

std::string Percent(std::optional<double> value) {
  return value ? absl::StrFormat("%.0f%%", 100 * *value) : "-";
}

void PrintReports(const std::vector<Report>& reports) {
  for (const Report& report : reports) {
    Table table =
        report.is_winners
            ? Table({"predictor", ">problems", ">match", ">at m <= 256",
                     ">time error"})
            : Table({"predictor", ">problems", ">regret", ">whole config",
                     ">best of top 4", ">time error"});
    for (const Marks& marks : report.marks) {
      if (report.is_winners) {
        table.AddRow({marks.predictor, absl::StrCat(marks.problems),
                      Percent(marks.match), Percent(marks.small_m_match),
                      Percent(marks.time_error)});
      } else {
        table.AddRow({marks.predictor, absl::StrCat(marks.problems),
                      Ratio(marks.regret), Ratio(marks.config_regret),
                      Ratio(marks.top_4_regret), Percent(marks.time_error)});
      }
    }
    absl::PrintF("\n%s\n", absl::Utf8SafeCHexEscape(report.name));
    table.Print("  ");
  }
}

void PrintReportsAsJson(const std::vector<Report>& reports) {
  google::protobuf::Struct json;
  auto& rows = *(*json.mutable_fields())["results"].mutable_list_value();
  for (const Report& report : reports) {
    for (const Marks& marks : report.marks) {
      auto& row = *rows.add_values()->mutable_struct_value()->mutable_fields();
      row["data"].set_string_value(absl::Utf8SafeCHexEscape(report.name));
      row["predictor"].set_string_value(marks.predictor);
      row["problems"].set_number_value(static_cast<double>(marks.problems));
      for (const auto& [name, member] : kMarkNames) {
        if (marks.*member) row[name].set_number_value(*(marks.*member));
      }
    }
  }
  PrintJson(json);
}

absl::StatusOr<calibrated::Measurements> Read(
    const std::vector<std::string>& paths) {
  TILEPLAN_ASSIGN_OR_RETURN(calibrated::Measurements measurements,
                            calibrated::ReadMeasurements(paths));
  for (const std::string& note : measurements.notes)
    absl::FPrintF(stderr, "tileplan: %s\n", note);
  return measurements;
}

absl::StatusOr<Calibration> BuiltInWith(const std::string& path) {
  if (path.empty()) return calibrated::BuiltIn();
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
        "it holds ", Counted(count, "timing"),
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
      absl::FPrintF(stderr,
                    "tileplan: left out %s: by its name it holds tuners' "
                    "winners, which need --refit\n",
                    absl::Utf8SafeCHexEscape(each.file));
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

// Each sweep's marks as they would be served, before and after.
std::vector<Report> Compare(const calibrated::Measurements& measurements,
                            Fitting fitting) {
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
                            Read(flags.paths));
  calibrated::Examination examination;
  if (flags.cross_validate) {
    examination = {LearnByFold(measurements, Fitting::kFromScratch),
                   calibrated::kFoldCount};
  } else {
    TILEPLAN_ASSIGN_OR_RETURN(Calibration given,
                              BuiltInWith(common.calibration));
    examination = {
        [given = std::move(given)](int) mutable { return std::move(given); }};
  }
  const std::vector<Report> reports = Evaluate(measurements, examination);
  if (common.json) {
    PrintReportsAsJson(reports);
    return absl::OkStatus();
  }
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
