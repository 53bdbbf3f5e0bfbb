#include "server/shapes/shape_log.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "server/base/csv.h"
#include "server/base/error.h"
#include "server/shapes/aiter_notices.h"
#include "server/shapes/hipblaslt.h"
#include "server/shapes/shape_table.h"
#include "server/shapes/tunable_op.h"

namespace tileplan::shapes {
namespace {

constexpr int64_t kLinesBetweenProgress = 250'000;
constexpr size_t kMaxNotes = 64;

// What `uniq -c` put at the start of a line.
struct Tally {
  int64_t count = 1;
  size_t length = 0;
};

// It pads to a width of 7, or on BSD of 4. A bare number could be a timestamp
// or a cell, so it counts only if it is short and a command comes next.
Tally TallyOf(absl::string_view line) {
  constexpr size_t kGnuWidth = 7;
  constexpr size_t kBsdWidth = 4;
  const size_t start = line.find_first_not_of(' ');
  const size_t end = line.find_first_not_of("0123456789", start);
  Tally tally = {.length = end + 1};
  if (end == start || end > kGnuWidth || end + 1 >= line.size() ||
      line[end] != ' ' || line[start] == '0' ||
      absl::StrContains(
          ",;\t",
          line[std::min(line.find_first_not_of(' ', end), line.size() - 1)]) ||
      !absl::SimpleAtoi(line.substr(0, end), &tally.count))
    return {};
  const bool is_padded = start > 0 && (end == kGnuWidth || end == kBsdWidth);
  return is_padded || absl::StartsWith(line.substr(end + 1), kBenchCommand)
             ? tally
             : Tally();
}

// Each piece starts at `mark`. Workers that share a log run their lines
// together.
std::vector<absl::string_view> PiecesOf(absl::string_view line,
                                        absl::string_view mark) {
  std::vector<absl::string_view> pieces;
  for (size_t start = line.find(mark); start != absl::string_view::npos;) {
    const size_t next = line.find(mark, start + 1);
    pieces.push_back(line.substr(start, next - start));
    start = next;
  }
  return pieces;
}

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
    if (lines_.is_too_long()) {
      return InvalidField("its length",
                          absl::StrCat("is over the limit of ",
                                       LineReader::kMaxLineBytes, " bytes"));
    }
    const Tally tally = TallyOf(lines_.line());
    lines_.DropPrefix(tally.length);
    const absl::string_view line = lines_.line();
    if (line.find_first_not_of(" \t,;\"") == absl::string_view::npos)
      return absl::OkStatus();
    if (absl::StrContains(line, kBenchCommand))
      return ParseCommands(tally.count);
    if (absl::StrContains(line, kAiterUntunedMark)) return ParseAiterNotices();
    if (IsTunableOpLine(line)) {
      TILEPLAN_ASSIGN_OR_RETURN(
          const std::optional<LoggedGemm> gemm,
          ParseTunableOpLine(line, lines_.is_terminated()));
      if (gemm) log.call_counts[*gemm] += tally.count;
      return absl::OkStatus();
    }
    // Trying every line as a header would cost more than reading its row. Both
    // kinds have a k.
    if (line.find_first_of("kK") != absl::string_view::npos) {
      if (std::optional<CsvTable> table = ParseShapeHeader(line)) {
        Begin(*std::move(table));
        return absl::OkStatus();
      }
    }
    if (!table_) {
      return InvalidField("it",
                          "is not from hipBLASLt, TunableOp or aiter, and is "
                          "under no header with m, n and k");
    }
    absl::Status status = ParseRow(*table_, tally.count);
    // The rows that follow are another table's.
    if (!status.ok() && table_->RowHasNames()) table_.reset();
    return status;
  }

  absl::Status ParseCommands(int64_t count) {
    std::string text(absl::StripTrailingAsciiWhitespace(lines_.line()));
    bool is_terminated = lines_.is_terminated();
    while (text.ends_with('\\')) {
      text.back() = ' ';
      if (text.size() > LineReader::kMaxLineBytes || !lines_.Next())
        return CutShort();
      absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(lines_.line()));
      is_terminated = lines_.is_terminated();
    }
    const std::vector<absl::string_view> commands =
        PiecesOf(text, kBenchCommand);
    if (commands.empty()) return BadWord("m", "", "given");
    // After a broken call, the next one's end may be the rest of that.
    for (const absl::string_view& command : commands) {
      TILEPLAN_ASSIGN_OR_RETURN(
          const LoggedGemm gemm,
          ParseBenchCommand(command,
                            is_terminated || &command != &commands.back()));
      log.call_counts[gemm] += count;
    }
    return absl::OkStatus();
  }

  absl::Status ParseAiterNotices() {
    const std::vector<absl::string_view> notices =
        PiecesOf(lines_.line(), kAiterShapeMark);
    if (notices.empty()) return ParseAiterNotice("").status();
    for (const absl::string_view notice : notices) {
      TILEPLAN_ASSIGN_OR_RETURN(const LoggedGemm gemm,
                                ParseAiterNotice(notice));
      log.call_counts.try_emplace(gemm, 1);
    }
    Note(
        "aiter's lines are not calls, so each shape counts once, and shares "
        "are not weighted by use");
    return absl::OkStatus();
  }

  void Begin(CsvTable table) {
    std::vector<std::string> unused = UnusedColumns(table);
    std::ranges::transform(unused, unused.begin(), Quoted);
    if (!unused.empty())
      Note(absl::StrCat("columns that are not used: ",
                        absl::StrJoin(unused, ", ")));
    table_ = std::move(table);
  }

  absl::Status ParseRow(CsvTable& table, int64_t count) {
    // Where spaces group digits, commas do not separate cells.
    static const LazyRE2 kTwoNumbers = {R"(^ *\d+ [1-9]\d*,)"};
    const bool is_doubtful = RE2::PartialMatch(
        {lines_.line().data(), lines_.line().size()}, *kTwoNumbers);
    TILEPLAN_ASSIGN_OR_RETURN(const bool has_cells, table.ReadRow(lines_));
    if (!has_cells) return absl::OkStatus();
    if (is_doubtful)
      return InvalidField("its first cell",
                          "could be one number, or a count and a number");
    TILEPLAN_ASSIGN_OR_RETURN(const LoggedGemm gemm, ParseShapeRow(table));
    TILEPLAN_ASSIGN_OR_RETURN(const int64_t calls, CallsIn(table));
    TILEPLAN_RETURN_IF_ERROR(
        CheckInRange("count", calls * count, 1, kMaxCallsInLine));
    log.call_counts[gemm] += calls * count;
    return absl::OkStatus();
  }

  void Note(absl::string_view note) {
    if (log.notes.size() < kMaxNotes &&
        std::ranges::count(log.notes, note) == 0)
      log.notes.emplace_back(note);
  }

  LineReader& lines_;
  std::optional<CsvTable> table_;
  // From an error's field to its place in `skipped`.
  std::map<std::string, size_t> kinds_;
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
      "no GEMM in it; give a log of hipBLASLt, TunableOp or aiter, or a CSV "
      "with m, n "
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

}  // namespace tileplan::shapes
