#include "server/base/csv.h"

#include <csv.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "re2/re2.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

constexpr int kMaxLinesInRow = 16;

// One row, through libcsv.
class RowParser {
 public:
  explicit RowParser(char delimiter) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, delimiter);
  }
  ~RowParser() { csv_free(&parser_); }

  // False while a quoted cell is still open.
  bool Feed(absl::string_view line) {
    for (const absl::string_view text : {line, absl::string_view("\n")}) {
      csv_parse(&parser_, text.data(), text.size(), OnCell, OnRow, this);
    }
    return is_whole_ || absl::StripAsciiWhitespace(line).empty();
  }

  std::vector<std::string> cells;

 private:
  static void OnCell(void* text, size_t size, void* self) {
    std::string& cell = static_cast<RowParser*>(self)->cells.emplace_back(
        absl::string_view(static_cast<char*>(text), size));
    if (absl::StrContains(cell, '\xC2'))
      absl::StrReplaceAll({{"\u00A0", " "}}, &cell);
    absl::StripAsciiWhitespace(&cell);
  }
  static void OnRow(int /*terminator*/, void* self) {
    static_cast<RowParser*>(self)->is_whole_ = true;
  }

  csv_parser parser_;
  bool is_whole_ = false;
};

// "Block M" is block_m.
std::vector<std::string> AsNames(std::vector<std::string> cells) {
  for (std::string& cell : cells)
    cell = absl::StrReplaceAll(absl::AsciiStrToLower(cell),
                               {{" ", "_"}, {"-", "_"}});
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

absl::Status BadCell(absl::string_view column, absl::string_view text,
                     absl::string_view expected) {
  return InvalidField(
      column, absl::StrCat("is ", text.empty() ? "empty" : Quoted(text), "; ",
                           expected));
}

}  // namespace

std::optional<CsvTable> CsvTable::FromHeader(
    absl::string_view line, std::initializer_list<absl::string_view> required) {
  for (const char delimiter : {',', ';', '\t'}) {
    RowParser parser(delimiter);
    parser.Feed(line);
    CsvTable table;
    table.delimiter_ = delimiter;
    table.columns_ = AsNames(parser.cells);
    table.headings_ = std::move(parser.cells);
    table.headings_.resize(table.columns_.size());
    if (std::ranges::all_of(required, [&](absl::string_view column) {
          return std::ranges::count(table.columns_, column) == 1;
        }))
      return table;
  }
  return std::nullopt;
}

absl::StatusOr<bool> CsvTable::ReadRow(LineReader& lines) {
  RowParser parser(delimiter_);
  for (int count = 1; !parser.Feed(lines.line()); ++count) {
    if (count == kMaxLinesInRow || !lines.Next())
      return absl::InvalidArgumentError("a quote is never closed");
  }
  if (lines.is_too_long())
    return absl::InvalidArgumentError(absl::StrCat(
        "longer than the limit of ", LineReader::kMaxLineBytes, " bytes"));
  cells_ = std::move(parser.cells);
  const size_t given = cells_.size();
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  if (cells_.empty()) return false;
  // A person may leave out empty cells at the end, but then ends the line.
  const bool is_cut = given < columns_.size() && !lines.is_terminated();
  if (is_cut || cells_.size() > columns_.size()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%d cells, where the header has %d%s", given, columns_.size(),
        is_cut ? "; the file is cut short" : ""));
  }
  return cells_.size() != columns_.size() ||
         cells_.back().size() != columns_.back().size() ||
         AsNames(cells_) != columns_;
}

bool CsvTable::HasColumn(absl::string_view column) const {
  return std::ranges::count(columns_, column) > 0;
}

std::vector<std::string> CsvTable::ColumnsOutside(
    std::span<const absl::string_view> used) const {
  std::vector<std::string> others;
  std::set<absl::string_view> unmet(used.begin(), used.end());
  for (const std::string& column : columns_) {
    if (unmet.erase(column) == 0) others.push_back(column);
  }
  return others;
}

bool CsvTable::RowHasNames() const {
  static const LazyRE2 kName = {R"([a-z_]\w*)"};
  const std::vector<std::string> names = AsNames(cells_);
  const auto is_name = [](const std::string& cell) {
    return RE2::FullMatch(cell, *kName);
  };
  const auto is_ours = [&](const std::string& cell) {
    return !cell.empty() && HasColumn(cell);
  };
  return (names.size() >= 3 && std::ranges::all_of(names, is_name)) ||
         std::ranges::count_if(names, is_ours) >= 2;
}

absl::string_view CsvTable::Text(absl::string_view column) const {
  const size_t index = std::ranges::find(columns_, column) - columns_.begin();
  return index < cells_.size() ? absl::string_view(cells_[index]) : "";
}

absl::StatusOr<int64_t> CsvTable::Integer(absl::string_view column,
                                          std::optional<int64_t> absent,
                                          bool may_be_rounded) const {
  static const LazyRE2 kGrouped = {R"([1-9]\d{0,2}(([,.' \x{202F}])\d{3})+)"};
  static const LazyRE2 kWithZeroFraction = {R"((-?\d+)[.,]0+)"};
  const absl::string_view text = Text(column);
  int64_t value = 0;
  if (absl::SimpleAtoi(text, &value)) return value;
  if (text.empty() && absent) return *absent;
  std::string digits(text);
  static const LazyRE2 kScientific = {R"(([1-9])(?:[.,](\d+))?[eE]\+?(\d\d?))"};
  std::string first;
  std::string fraction;
  if (size_t exponent = 0;
      RE2::FullMatch(digits, *kScientific, &first, &fraction, &exponent)) {
    if (fraction.size() < exponent && !may_be_rounded)
      return BadCell(
          column, text,
          "that may have been rounded, so write it with digits alone");
    const bool is_whole =
        fraction.find_first_not_of('0', exponent) == std::string::npos;
    fraction.resize(exponent, '0');
    if (is_whole && absl::SimpleAtoi(first + fraction, &value)) return value;
  }
  const bool is_grouped = RE2::FullMatch(digits, *kGrouped);
  std::string whole;
  const bool has_zero_fraction =
      RE2::FullMatch(digits, *kWithZeroFraction, &whole);
  if (is_grouped && has_zero_fraction)
    return BadCell(
        column, text,
        "that could be units or thousands, so write it with digits alone");
  if (is_grouped)
    std::erase_if(digits, [](char c) { return !absl::ascii_isdigit(c); });
  if (absl::SimpleAtoi(has_zero_fraction ? whole : digits, &value))
    return value;
  return BadCell(column, text, "it must be a whole number, in digits");
}

absl::StatusOr<double> CsvTable::Number(absl::string_view column) const {
  // The mark between thousands, and the decimal mark, where both show.
  static const LazyRE2 kGrouped = {
      R"(-?[1-9]\d{0,2}(?:([,.' \x{202F}])\d{3})+([.,])\d+)"};
  static const LazyRE2 kCouldBeThousands = {R"([1-9]\d{0,2},\d{3})"};
  std::string text(Text(column));
  std::string group_mark;
  std::string decimal_mark;
  if (RE2::FullMatch(text, *kGrouped, &group_mark, &decimal_mark) &&
      group_mark != decimal_mark) {
    absl::StrReplaceAll({{group_mark, ""}}, &text);
  } else if (delimiter_ != ';' && RE2::FullMatch(text, *kCouldBeThousands)) {
    return BadCell(column, text,
                   "that comma could mark decimals or thousands, so write it "
                   "with a decimal point");
  }
  std::ranges::replace(text, ',', '.');
  double value = 0;
  if (absl::SimpleAtod(text, &value) && std::isfinite(value)) return value;
  return BadCell(column, Text(column), "it must be a number");
}

}  // namespace tileplan
