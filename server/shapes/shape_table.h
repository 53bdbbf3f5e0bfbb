// A CSV of shapes: one with m, n and k, as most of aiter's are, aiter's list of
// experts, or the table that hipblaslt-bench prints.

#ifndef TILEPLAN_SERVER_SHAPES_SHAPE_TABLE_H_
#define TILEPLAN_SERVER_SHAPES_SHAPE_TABLE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/csv.h"
#include "server/shapes/logged_gemm.h"

namespace tileplan::shapes {

std::optional<CsvTable> ParseShapeHeader(absl::string_view line);

std::vector<std::string> UnusedColumns(const CsvTable& table);

absl::StatusOr<LoggedGemm> ParseShapeRow(const CsvTable& row);

// 1 if the row does not say.
absl::StatusOr<int64_t> CallsIn(const CsvTable& row);

}  // namespace tileplan::shapes

#endif  // TILEPLAN_SERVER_SHAPES_SHAPE_TABLE_H_
