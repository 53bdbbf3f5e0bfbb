// `tileplan evaluate` and `tileplan calibrate`, which read files and call no
// server.

#include <algorithm>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/commands/commands.h"
#include "client/cli/render/output.h"
#include "google/protobuf/struct.pb.h"
#include "server/base/error.h"
#include "server/base/file.h"
#include "server/gemm/calibrated/calibration_json.h"
#include "server/gemm/calibrated/fit/evaluate.h"
#include "server/gemm/calibrated/fit/learn.h"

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
  if (measurements.flagged_rows > 0)
    absl::FPrintF(stderr, "tileplan: left out %d rows that have a flag\n",
                  measurements.flagged_rows);
  if (measurements.unknown_model_rows > 0) {
    absl::FPrintF(
        stderr,
        "tileplan: left out %d expert winners whose hidden size is not known\n",
        measurements.unknown_model_rows);
  }
  return measurements;
}

absl::StatusOr<Calibration> BuiltInWith(const std::string& path) {
  if (path.empty()) return calibrated::BuiltIn();
  TILEPLAN_ASSIGN_OR_RETURN(const Calibration user,
                            calibrated::ReadCalibration(path));
  return Merged(calibrated::BuiltIn(), user);
}

// A slip of the shell must not cost hours of timings.
absl::Status CheckReplaceable(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::exists(path, error) ||
      std::filesystem::is_empty(path, error) ||
      calibrated::ReadCalibration(path).ok())
    return absl::OkStatus();
  return InFile("--output", path,
                absl::AlreadyExistsError(
                    "it exists, and is not a calibration that this release "
                    "reads; remove it, or name another file"));
}

// Each sweep's marks as they would be served, before and after.
std::vector<Report> Compare(const calibrated::Measurements& measurements,
                            Fitting fitting) {
  std::vector<Report> before =
      Evaluate(measurements, {&calibrated::BuiltIn(), 1});
  const std::vector<Report> after =
      Evaluate(measurements, LearnByFold(measurements, fitting));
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
  std::vector<Calibration> calibrations(1);
  if (flags.cross_validate) {
    calibrations = LearnByFold(measurements, Fitting::kFromScratch);
  } else {
    TILEPLAN_ASSIGN_OR_RETURN(calibrations[0], BuiltInWith(common.calibration));
  }
  const std::vector<Report> reports = Evaluate(measurements, calibrations);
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
  TILEPLAN_RETURN_IF_ERROR(CheckReplaceable(flags.output));
  TILEPLAN_ASSIGN_OR_RETURN(const calibrated::Measurements measurements,
                            Read(flags.paths));
  const Fitting fitting = flags.from_scratch ? Fitting::kFromScratch
                          : flags.refit      ? Fitting::kRefit
                                             : Fitting::kNone;
  Calibration learnt = Learn(measurements, fitting);
  if (flags.from_scratch) learnt.timed.clear();
  if (learnt.timed.empty() && learnt.constants.empty()) {
    return absl::InvalidArgumentError(
        "these files hold only tuners' winners, which need --refit");
  }
  const std::string text = ToJson(learnt);
  if (std::ssize(text) > calibrated::kMaxCalibrationBytes) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the calibration would take %d bytes, and a server "
                        "reads at most %d; give fewer timings",
                        text.size(), calibrated::kMaxCalibrationBytes));
  }
  TILEPLAN_RETURN_IF_ERROR(
      InFile("--output", flags.output, ReplaceFile(flags.output, text)));
  const std::vector<Report> reports = Compare(measurements, fitting);
  if (common.json) {
    PrintReportsAsJson(reports);
    return absl::OkStatus();
  }
  absl::PrintF(
      "Wrote %d timed problems and %d sets of constants to %s\n"
      "A timed problem now gets its fastest config. The regret below is for "
      "other weights,\n"
      "cross-validated: each is scored by a calibration that never saw it.\n",
      learnt.timed.size(), learnt.constants.size(),
      absl::Utf8SafeCHexEscape(flags.output));
  PrintReports(reports);
  return absl::OkStatus();
}

}  // namespace tileplan::cli
