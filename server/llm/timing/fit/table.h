// The CSV files of a folder of measurements.

#ifndef TILEPLAN_SERVER_LLM_TIMING_FIT_TABLE_H_
#define TILEPLAN_SERVER_LLM_TIMING_FIT_TABLE_H_

#include <cstdint>
#include <initializer_list>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/base/csv.h"

namespace tileplan::llm::fit {

// Like ConfigReader, it keeps its first error and goes on with a harmless
// value.
class Row {
 public:
  explicit Row(const CsvTable& table) : table_(table) {}

  absl::string_view Text(absl::string_view column) const {
    return table_.Text(column);
  }
  double Positive(absl::string_view column);
  double PositiveOrZero(absl::string_view column);  // An empty cell is 0.
  int64_t Count(absl::string_view column);

  absl::Status status;

 private:
  const CsvTable& table_;
};

// A missing file has no rows. An error names the file and the line.
absl::Status ForEachRow(const std::string& path,
                        std::initializer_list<absl::string_view> columns,
                        absl::FunctionRef<absl::Status(Row&)> take);

}  // namespace tileplan::llm::fit

#endif  // TILEPLAN_SERVER_LLM_TIMING_FIT_TABLE_H_
