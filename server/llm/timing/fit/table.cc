#include "server/llm/timing/fit/table.h"

#include <cmath>
#include <filesystem>
#include <fstream>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/error.h"
#include "server/base/file.h"
#include "server/base/lines.h"

namespace tileplan::llm::fit {
namespace {

absl::Status ReadRows(LineReader& lines,
                      std::initializer_list<absl::string_view> columns,
                      absl::FunctionRef<absl::Status(Row&)> take) {
  std::optional<CsvTable> table;
  while (!table && lines.Next())
    table = CsvTable::FromHeader(lines.line(), columns);
  TILEPLAN_RETURN_IF_ERROR(lines.status());
  if (!table)
    return absl::InvalidArgumentError(absl::StrCat(
        "no header has the columns ", absl::StrJoin(columns, ", ")));
  while (lines.Next()) {
    TILEPLAN_ASSIGN_OR_RETURN(const bool has_cells, table->ReadRow(lines));
    if (!has_cells) continue;
    Row row(*table);
    const absl::Status taken = take(row);
    row.status.Update(taken);
    TILEPLAN_RETURN_IF_ERROR(row.status);
  }
  return lines.status();
}

}  // namespace

double Row::Positive(absl::string_view column) {
  const absl::StatusOr<double> value = table_.Number(column);
  status.Update(value.status());
  if (value.ok() && *value > 0 && *value < 1e15) return *value;
  status.Update(InvalidField(column, "must be above 0, and below 10^15"));
  return 1;
}

double Row::PositiveOrZero(absl::string_view column) {
  return Text(column).empty() || Text(column) == "0" ? 0 : Positive(column);
}

int64_t Row::Count(absl::string_view column) {
  return static_cast<int64_t>(std::ceil(Positive(column)));
}

absl::Status ForEachRow(const std::string& path,
                        std::initializer_list<absl::string_view> columns,
                        absl::FunctionRef<absl::Status(Row&)> take) {
  if (!std::filesystem::exists(path)) return absl::OkStatus();
  std::ifstream file(path);
  LineReader lines(file);
  const absl::Status status = ReadRows(lines, columns, take);
  return status.ok() ? status
                     : InFile("cannot read",
                              absl::StrCat(path, ":", lines.number()), status);
}

}  // namespace tileplan::llm::fit
