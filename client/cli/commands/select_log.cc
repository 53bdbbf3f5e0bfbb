#include "client/cli/commands/select_log.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/commands/connection.h"
#include "client/cli/render/print_log.h"
#include "client/cli/render/progress.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/base/file.h"
#include "server/base/gzip.h"
#include "server/shapes/shape_log.h"

namespace tileplan::cli {
namespace {

constexpr size_t kProblemsInCall = 1024;
constexpr int64_t kRefusalsShown = 8;

absl::StatusOr<shapes::ShapeLog> ReadLog(const std::string& path) {
  const Progress progress("reading the log");
  UnpackedFile file(path == "-" ? "/dev/stdin" : path);
  std::error_code no_size;
  const auto size_bytes =
      static_cast<int64_t>(std::filesystem::file_size(path, no_size));
  auto log = shapes::ReadShapeLog(file.stream(), [&](const LineReader& lines) {
    TellHowFar(absl::StrFormat(
        "read %d lines%s", lines.number(),
        size_bytes > 0 ? absl::StrFormat(" (%.0f%%)",
                                         100 * Real(file.stored_bytes_read()) /
                                             Real(size_bytes))
                       : ""));
  });
  TILEPLAN_RETURN_IF_ERROR(file.status());
  return log;
}

std::string TypeText(std::optional<DataType> type) {
  return type ? std::string(DataTypeName(*type)) : "";
}

v1::Problem ProblemOf(const shapes::LoggedGemm& gemm, v1::Problem problem) {
  problem.set_m(gemm.m);
  problem.set_n(gemm.n);
  problem.set_k(gemm.k);
  if (gemm.batch > 0) problem.set_batch(gemm.batch);
  if (gemm.a_type) {
    problem.set_a_dtype(TypeText(gemm.a_type));
    problem.clear_b_dtype();
    problem.set_instruction_dtype(TypeText(gemm.instruction_type));
    // A log has no scales, so flags give those, but only to its narrow GEMMs.
    if (Bits(gemm.b_type.value_or(*gemm.a_type)) > 8) {
      problem.clear_scale_block_n();
      problem.clear_scale_block_k();
    }
  }
  if (gemm.b_type) problem.set_b_dtype(TypeText(gemm.b_type));
  if (gemm.out_type) problem.set_out_dtype(TypeText(gemm.out_type));
  if (gemm.a_major)
    problem.set_a_major(gemm.a_major == Major::kK ? v1::MAJOR_K : v1::MAJOR_MN);
  if (gemm.b_major)
    problem.set_b_major(gemm.b_major == Major::kK ? v1::MAJOR_K : v1::MAJOR_MN);
  if (gemm.scale_block > 0) problem.set_scale_block_k(gemm.scale_block);
  if (gemm.mx_block > 0) problem.set_b_mx_block(gemm.mx_block);
  if (gemm.expert_count > 0) {
    problem.set_expert_count(gemm.expert_count);
    problem.set_experts_per_token(gemm.experts_per_token);
    problem.set_ungated(gemm.ungated);
  }
  if (problem.b_dtype() == problem.a_dtype()) problem.clear_b_dtype();
  return problem;
}

// aiter's list for block FP8 has only M, N and K, and its name says the rest.
void AssumeFromName(const std::string& path, v1::Problem& problem) {
  const bool has_types =
      problem.a_dtype() != SelectFlags().a_dtype || problem.scale_block_k() > 0;
  if (has_types ||
      !absl::StrContains(std::filesystem::path(path).filename().string(),
                         "a8w8_blockscale"))
    return;
  Tell("by the file's name, its GEMMs are FP8 with blocks of 128");
  problem.set_a_dtype("f8");
  problem.set_scale_block_k(128);
}

// Lines that differ only in what they leave out are merged too. The first list
// is dense, and the second has experts.
std::array<std::vector<LoggedPick>, 2> DistinctProblems(
    const shapes::ShapeLog& log, const v1::Problem& pattern) {
  std::map<std::string, int64_t> counts[2];
  for (const auto& [gemm, count] : log.call_counts) {
    const v1::Problem problem = ProblemOf(gemm, pattern);
    counts[problem.expert_count() > 0 ? 1 : 0][problem.SerializeAsString()] +=
        count;
  }
  std::array<std::vector<LoggedPick>, 2> lists;
  for (size_t i = 0; i < lists.size(); ++i) {
    for (const auto& [problem, count] : counts[i])
      lists[i].push_back({problem, count});
  }
  return lists;
}

struct LogPicker {
  absl::Status Pick(v1::SelectKernelsRequest request,
                    std::span<LoggedPick> batch) {
    request.clear_problems();
    // We serialised these ourselves.
    for (const LoggedPick& pick : batch)
      (void)request.add_problems()->ParseFromString(pick.problem);
    TILEPLAN_ASSIGN_OR_RETURN(const auto response,
                              connection->SelectKernels(request));
    report.device = response.device();
    for (int i = 0;
         i < std::min(response.rankings_size(), request.problems_size()); ++i) {
      const v1::Ranking& ranking = response.rankings(i);
      if (!ranking.has_error()) {
        batch[i].ranking = ranking.SerializeAsString();
        batch[i].total_us =
            ranking.choices(0).predicted_us() * Real(batch[i].call_count);
        report.picks.push_back(std::move(batch[i]));
      } else if (++refused_count <= kRefusalsShown) {
        const v1::Problem& problem = request.problems(i);
        absl::StrAppendFormat(&refusals, "\n%dx%dx%d: %s", problem.m(),
                              problem.n(), problem.k(),
                              ranking.error().message());
      }
    }
    return absl::OkStatus();
  }

  Connection connection;
  LogReport report;
  int64_t refused_count = 0;
  std::string refusals;
};

}  // namespace

absl::Status SelectFromLog(const CommonFlags& common, const std::string& path,
                           v1::SelectKernelsRequest pattern) {
  const absl::StatusOr<shapes::ShapeLog> log = ReadLog(path);
  if (!log.ok()) return InFile("shape log", path, log.status());
  for (const shapes::SkippedLines& skipped : log->skipped)
    Tell(ToString(skipped));
  for (const std::string& note : log->notes) Tell(note);
  AssumeFromName(path, *pattern.mutable_problems(0));
  auto [dense, experts] = DistinctProblems(*log, pattern.problems(0));

  pattern.set_omit_schedules(true);
  LogPicker picker = {Connection(common), {.skipped = log->skipped}};
  for (std::vector<LoggedPick>* list : {&dense, &experts}) {
    v1::Selection& selection = *pattern.mutable_selection();
    if (list == &experts &&
        !absl::StrContains(v1::Kernel_Name(selection.kernel()), "MOE")) {
      selection.set_kernel(v1::KERNEL_TRITON_MOE);
    }
    for (size_t first = 0; first < list->size(); first += kProblemsInCall) {
      TILEPLAN_RETURN_IF_ERROR(picker.Pick(
          pattern,
          std::span(*list).subspan(
              first, std::min(kProblemsInCall, list->size() - first))));
    }
  }
  std::ranges::stable_sort(picker.report.picks, std::greater(),
                           &LoggedPick::total_us);
  (common.json ? PrintLogAsJson : PrintLog)(picker.report);
  if (picker.refused_count == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "shapes that were refused, and so have no share: ", picker.refused_count,
      picker.refusals));
}

}  // namespace tileplan::cli
