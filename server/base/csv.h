// Rows of a CSV by column name, as programs and spreadsheets write them.

#ifndef TILEPLAN_SERVER_BASE_CSV_H_
#define TILEPLAN_SERVER_BASE_CSV_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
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

  // Without surrounding space. Empty if there is no such column.
  absl::string_view Text(absl::string_view column) const;

  // An empty cell is `absent`, or without that an error.
  absl::StatusOr<int64_t> Integer(
      absl::string_view column,
      std::optional<int64_t> absent = std::nullopt) const;
  absl::StatusOr<double> Number(absl::string_view column) const;

 private:
  char delimiter_ = ',';
  std::vector<std::string> columns_;  // In lower case.
  std::vector<std::string> cells_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_CSV_H_
