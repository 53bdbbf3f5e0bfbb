#include "server/export/shape_log.h"

#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/csv.h"
#include "server/base/error.h"

namespace tileplan::exports {
namespace {

constexpr int64_t kLinesBetweenProgress = 250'000;
// Keeps the sum over every line within 64 bits.
constexpr int64_t kMaxCallsInRow = int64_t{1} << 32;

class ShapeLogReader {
 public:
  explicit ShapeLogReader(LineReader& lines) : lines_(lines) {}

  void ReadLine() {
    const int64_t number = lines_.number();
    const absl::Status status = Parse();
    if (status.ok()) return;
    const auto [kind, is_new] =
        kinds_.try_emplace(FieldOf(status), log.skipped.size());
    if (is_new)
      log.skipped.push_back({0, number, std::string(status.message())});
    log.skipped[kind->second].count += lines_.number() - number + 1;
  }

  ShapeLog log;

 private:
  absl::Status Parse() {
    const absl::string_view line = lines_.line();
    if (lines_.is_too_long()) {
      return InvalidField("its length",
                          absl::StrCat("is over the limit of ",
                                       LineReader::kMaxLineBytes, " bytes"));
    }
    if (line.find_first_not_of(" \t,;\"") == absl::string_view::npos)
      return absl::OkStatus();
    if (IsHipblasltLine(line)) {
      TILEPLAN_ASSIGN_OR_RETURN(
          const LoggedGemm gemm,
          ParseHipblasltLine(line, lines_.is_terminated()));
      ++log.call_counts[gemm];
      return absl::OkStatus();
    }
    if (IsTunableOpLine(line)) {
      TILEPLAN_ASSIGN_OR_RETURN(
          const std::optional<LoggedGemm> gemm,
          ParseTunableOpLine(line, lines_.is_terminated()));
      if (gemm) ++log.call_counts[*gemm];
      return absl::OkStatus();
    }
    // Trying every line as a header would cost more than reading its row. Both
    // kinds have a k.
    if (line.find_first_of("kK") != absl::string_view::npos) {
      if (std::optional<CsvTable> table = ParseShapeHeader(line)) {
        table_ = std::move(table);
        return absl::OkStatus();
      }
    }
    if (table_) return ParseRow(*table_);
    return InvalidField("it",
                        "is not from hipBLASLt or TunableOp, and comes before "
                        "any header with m, n and k");
  }

  absl::Status ParseRow(CsvTable& table) {
    TILEPLAN_ASSIGN_OR_RETURN(const bool has_cells, table.ReadRow(lines_));
    if (!has_cells) return absl::OkStatus();
    TILEPLAN_ASSIGN_OR_RETURN(const LoggedGemm gemm, ParseShapeRow(table));
    TILEPLAN_ASSIGN_OR_RETURN(const int64_t calls, table.Integer("count", 1));
    TILEPLAN_RETURN_IF_ERROR(CheckInRange("count", calls, 1, kMaxCallsInRow));
    log.call_counts[gemm] += calls;
    return absl::OkStatus();
  }

  LineReader& lines_;
  std::optional<CsvTable> table_;
  std::map<std::string, size_t>
      kinds_;  // From an error's field to its place in `skipped`.
};

}  // namespace

absl::StatusOr<ShapeLog> ReadShapeLog(
    std::istream& input,
    const std::function<void(const LineReader&)>& progress) {
  LineReader lines(input);
  ShapeLogReader reader(lines);
  while (lines.Next()) {
    reader.ReadLine();
    if (std::ssize(reader.log.call_counts) > kMaxLoggedShapes) {
      return absl::ResourceExhaustedError(
          absl::StrFormat("more than the limit of %d distinct shapes by line "
                          "%d; split the file",
                          kMaxLoggedShapes, lines.number()));
    }
    if (lines.number() % kLinesBetweenProgress == 0) progress(lines);
  }
  TILEPLAN_RETURN_IF_ERROR(lines.status());
  if (!reader.log.call_counts.empty()) return std::move(reader.log);
  std::string message =
      "no GEMM in it; give a log of hipBLASLt or TunableOp, or a CSV with m, n "
      "and k";
  for (const SkippedLines& skipped : reader.log.skipped)
    absl::StrAppend(&message, "\n", ToString(skipped));
  return absl::InvalidArgumentError(message);
}

std::string ToString(const SkippedLines& skipped) {
  if (skipped.count == 1)
    return absl::StrCat("skipped 1 line, line ", skipped.first_line, ": ",
                        skipped.reason);
  return absl::StrCat("skipped ", skipped.count, " lines, starting at line ",
                      skipped.first_line, ": ", skipped.reason);
}

}  // namespace tileplan::exports
