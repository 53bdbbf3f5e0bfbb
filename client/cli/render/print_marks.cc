#include "client/cli/render/print_marks.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/render/output.h"
#include "google/protobuf/struct.pb.h"

namespace tileplan::cli {
namespace {

using calibrated::Marks;
using calibrated::PickMarks;
using calibrated::Report;

constexpr std::pair<const char*, double PickMarks::*> kPickMarkNames[] = {
    {"tile", &PickMarks::tile},
    {"config", &PickMarks::config},
    {"steps", &PickMarks::steps},
    {"nearer", &PickMarks::nearer},
    {"further", &PickMarks::further},
    {"keeps_default", &PickMarks::keeps_default}};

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

}  // namespace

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

void PrintReportsAsJson(
    const std::vector<Report>& reports,
    const std::vector<calibrated::PickReport>& pick_reports) {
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
  for (const calibrated::PickReport& report : pick_reports) {
    for (const PickMarks& marks : report.marks) {
      auto& row = *(*json.mutable_fields())["picks"]
                       .mutable_list_value()
                       ->add_values()
                       ->mutable_struct_value()
                       ->mutable_fields();
      row["data"].set_string_value(absl::Utf8SafeCHexEscape(report.name));
      row["predictor"].set_string_value(marks.rule);
      row["problems"].set_number_value(static_cast<double>(report.problems));
      for (const auto& [name, member] : kPickMarkNames)
        row[name].set_number_value(marks.*member);
    }
  }
  PrintJson(json);
}

void PrintPickReports(const std::vector<calibrated::PickReport>& reports) {
  absl::PrintF(
      "Picks against the engines' defaults, with each model's own winners left "
      "out of the vote.\n"
      "Tile and config are the shares of picks that match a good config. Steps "
      "are doublings of a side to reach one.\n"
      "Nearer and further compare steps with those of vLLM's default.\n");
  for (const calibrated::PickReport& report : reports) {
    Table table({"predictor", ">problems", ">tile", ">config", ">steps",
                 ">nearer", ">further", ">keeps the default"});
    for (const PickMarks& marks : report.marks) {
      table.AddRow({marks.rule, absl::StrCat(report.problems),
                    Percent(marks.tile), Percent(marks.config),
                    absl::StrFormat("%.2f", marks.steps), Percent(marks.nearer),
                    Percent(marks.further), Percent(marks.keeps_default)});
    }
    absl::PrintF("\n%s\n", absl::Utf8SafeCHexEscape(report.name));
    table.Print("  ");
  }
}

}  // namespace tileplan::cli
