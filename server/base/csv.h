// Rows of a CSV by column name, as programs and spreadsheets write them.

#ifndef TILEPLAN_SERVER_BASE_CSV_H_
#define TILEPLAN_SERVER_BASE_CSV_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/base/lines.h"

namespace tileplan {

// An error's message starts with the column's name, where there is one.
class CsvTable {
 public:
  // Nothing unless the line is a header that has all of `required`, in any
  // letter case and order. It settles the delimiter: a comma, a semicolon or a
  // tab.
  static std::optional<CsvTable> FromHeader(
      absl::string_view line,
      std::initializer_list<absl::string_view> required);

  // Makes the reader's line the current row, with any further lines of a quoted
  // cell. False if the row is empty, or the header over again.
  absl::StatusOr<bool> ReadRow(LineReader& lines);

  bool HasColumn(absl::string_view column) const;

  // Those with a name that is not in `used`, or that an earlier one has.
  std::vector<std::string> ColumnsOutside(
      std::span<const absl::string_view> used) const;

  const std::vector<std::string>& cells() const { return cells_; }

  // Whether the row looks like a header, or like a row with one joined on.
  bool RowHasNames() const;

  // As the header spells them.
  const std::vector<std::string>& headings() const { return headings_; }

  // Without surrounding space. Empty if there is no such column.
  absl::string_view Text(absl::string_view column) const;

  // An empty cell is `absent`, or without that an error. So is a figure that a
  // spreadsheet may have rounded, as 1.31E+05, unless it `may_be_rounded`.
  absl::StatusOr<int64_t> Integer(absl::string_view column,
                                  std::optional<int64_t> absent = std::nullopt,
                                  bool may_be_rounded = false) const;
  absl::StatusOr<double> Number(absl::string_view column) const;

 private:
  char delimiter_ = ',';
  std::vector<std::string> columns_;  // In lower case.
  std::vector<std::string> headings_;
  std::vector<std::string> cells_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_CSV_H_
