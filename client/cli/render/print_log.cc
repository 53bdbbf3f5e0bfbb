#include "client/cli/render/print_log.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/render/output.h"
#include "google/protobuf/wrappers.pb.h"
#include "server/report/format.h"
#include "server/report/model_text.h"
#include "tileplan/v1/kernel.pb.h"

namespace tileplan::cli {
namespace {

template <typename Message>
Message Unpacked(const std::string& bytes) {
  Message message;
  (void)message.ParseFromString(bytes);  // We serialised it ourselves.
  return message;
}

double TotalMicroseconds(const LogReport& report) {
  double total_us = 0;
  for (const LoggedPick& pick : report.picks) total_us += pick.total_us;
  return total_us;
}

// "bf16", "f8 NT, batch 4" or "f8, 256 experts".
std::string KindText(const v1::Problem& problem) {
  std::string text = problem.a_dtype();
  if (!problem.b_dtype().empty())
    absl::StrAppend(&text, " x ", problem.b_dtype());
  if (problem.a_major() == v1::MAJOR_MN || problem.b_major() == v1::MAJOR_MN) {
    absl::StrAppend(&text, problem.a_major() == v1::MAJOR_MN ? " N" : " T",
                    problem.b_major() == v1::MAJOR_MN ? "T" : "N");
  }
  if (problem.batch() > 1) absl::StrAppend(&text, ", batch ", problem.batch());
  if (problem.expert_count() > 0)
    absl::StrAppend(&text, ", ",
                    report::Counted(problem.expert_count(), "expert"));
  return text;
}

}  // namespace

void PrintLog(const LogReport& report) {
  if (report.picks.empty()) return;
  const double total_us = TotalMicroseconds(report);
  // Only a named kernel's configs have these, as experts' always do.
  const bool has_knobs = std::ranges::any_of(report.picks, [](const LoggedPick&
                                                                  pick) {
    return Unpacked<v1::Ranking>(pick.ranking).choices(0).config().num_warps() >
           0;
  });
  std::vector<std::string> headings = {"MxNxK",  "kind",          ">calls",
                                       ">share", ">predicted us", "tile"};
  if (has_knobs)
    headings.insert(headings.end(), {">warps", ">stages", ">group"});
  Table table(headings);
  int64_t call_count = 0;
  for (const LoggedPick& pick : report.picks) {
    const auto problem = Unpacked<v1::Problem>(pick.problem);
    const v1::Choice choice = Unpacked<v1::Ranking>(pick.ranking).choices(0);
    const v1::KernelConfig& config = choice.config();
    std::vector<std::string> row = {
        absl::StrCat(problem.m(), "x", problem.n(), "x", problem.k()),
        KindText(problem),
        absl::StrCat(pick.call_count),
        absl::StrFormat("%.1f%%", 100 * pick.total_us / total_us),
        absl::StrFormat("%.1f", choice.predicted_us()),
        absl::StrCat(config.tile().m(), "x", config.tile().n(), "x",
                     config.tile().k())};
    if (config.num_warps() > 0) {
      row.insert(row.end(), {absl::StrCat(config.num_warps()),
                             absl::StrCat(config.num_stages()),
                             absl::StrCat(config.group_size_m())});
    }
    table.AddRow(std::move(row));
    call_count += pick.call_count;
  }
  absl::PrintF("%s of %s, predicted to take %.3f ms on %s\n",
               report::Counted(call_count, "call"),
               report::Counted(std::ssize(report.picks), "shape"),
               total_us / 1000, report.device.name());
  table.Print();
}

void PrintLogAsJson(const LogReport& report) {
  const double total_us = TotalMicroseconds(report);
  absl::PrintF(R"({"device":%s,"shapes":[)", report::ToJson(report.device));
  for (const LoggedPick& pick : report.picks) {
    absl::PrintF(
        R"(%s{"problem":%s,"call_count":%d,"predicted_share":%.9g,"ranking":%s})",
        &pick == report.picks.data() ? "" : ",",
        report::ToJson(Unpacked<v1::Problem>(pick.problem)), pick.call_count,
        pick.total_us / total_us,
        report::ToJson(Unpacked<v1::Ranking>(pick.ranking)));
  }
  absl::PrintF(R"(],"skipped":[)");
  for (const shapes::SkippedLines& skipped : report.skipped) {
    google::protobuf::StringValue reason;
    reason.set_value(skipped.reason);
    absl::PrintF(R"(%s{"line_count":%d,"first_line":%d,"message":%s})",
                 &skipped == report.skipped.data() ? "" : ",", skipped.count,
                 skipped.first_line, report::ToJson(reason));
  }
  absl::PrintF("]}\n");
}

}  // namespace tileplan::cli
