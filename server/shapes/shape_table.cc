#include "server/shapes/shape_table.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "re2/re2.h"
#include "server/base/error.h"

namespace tileplan::shapes {
namespace {

using Columns = std::span<const absl::string_view>;

// Of each list, the first that the table has is used.
constexpr absl::string_view kCountColumns[] = {"count", "calls", "call_count",
                                               "num_calls"};
constexpr absl::string_view kBatchColumns[] = {"batch", "batch_count", "b"};
// And of these, the first that has a value in the row.
constexpr absl::string_view kInputColumns[] = {
    "a_dtype", "q_dtype_a", "q_dtype_w", "dtype", "data_type", "type"};
constexpr absl::string_view kWeightColumns[] = {"b_dtype", "q_dtype_w"};
constexpr absl::string_view kOutputColumns[] = {"out_dtype", "outdtype"};

constexpr absl::string_view kSideColumns[] = {"m", "n", "k"};
constexpr absl::string_view kExpertColumns[] = {
    "token", "inter_dim", "model_dim", "expert", "topk", "use_g1u1", "q_type"};
constexpr absl::string_view kBlasColumns[] = {
    "transa", "transb", "trans_a", "trans_b",     "grouped_gemm",
    "a_type", "b_type", "d_type",  "compute_type"};
constexpr absl::string_view kTransAColumns[] = {"transa", "trans_a"};
constexpr absl::string_view kTransBColumns[] = {"transb", "trans_b"};

bool IsExperts(const CsvTable& table) { return table.HasColumn("inter_dim"); }

absl::string_view FirstOf(const CsvTable& table, Columns columns) {
  return *std::find_if(
      columns.begin(), columns.end() - 1,
      [&](absl::string_view column) { return table.HasColumn(column); });
}

bool IsBlas(const CsvTable& table) {
  return table.HasColumn(FirstOf(table, kTransAColumns)) && !IsExperts(table);
}

absl::StatusOr<std::optional<DataType>> TypeIn(const CsvTable& row,
                                               Columns columns) {
  for (const absl::string_view column : columns) {
    if (row.Text(column).empty()) continue;
    TILEPLAN_ASSIGN_WITHIN(
        column, const DataType type,
        ParseDataType(absl::StripSuffix(row.Text(column), "_r")));
    return std::optional(type);
  }
  return std::optional<DataType>();
}

absl::StatusOr<int64_t> SideIn(const CsvTable& row, absl::string_view column,
                               int64_t most = INT64_MAX) {
  TILEPLAN_ASSIGN_OR_RETURN(const int64_t side, row.Integer(column));
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast(column, side, 1));
  TILEPLAN_RETURN_IF_ERROR(CheckInRange(column, side, 1, most));
  return side;
}

absl::Status ReadExpertColumns(const CsvTable& row, LoggedGemm& gemm) {
  TILEPLAN_ASSIGN_OR_RETURN(const int64_t count,
                            SideIn(row, "expert", kMaxExperts));
  TILEPLAN_ASSIGN_OR_RETURN(const int64_t per_token, SideIn(row, "topk"));
  TILEPLAN_ASSIGN_OR_RETURN(const int64_t gated, row.Integer("use_g1u1", 1));
  gemm.expert_count = static_cast<int32_t>(count);
  // Under expert parallelism the list counts only one rank's experts.
  gemm.experts_per_token = static_cast<int32_t>(std::min(per_token, count));
  gemm.ungated = gated == 0;
  if (absl::EndsWithIgnoreCase(row.Text("q_type"), "x128"))
    gemm.scale_block = 128;
  if (absl::EndsWithIgnoreCase(row.Text("q_type"), "x32")) gemm.mx_block = 32;
  TILEPLAN_ASSIGN_OR_RETURN(gemm.out_type, TypeIn(row, {{"dtype"}}));
  return absl::OkStatus();
}

// Turns what was read as a linear layer into the column-major call that it is.
absl::Status ReadBlasColumns(const CsvTable& row, LoggedGemm& gemm) {
  TILEPLAN_ASSIGN_OR_RETURN(const int64_t grouped,
                            row.Integer("grouped_gemm", 0));
  if (grouped != 0)
    return InvalidField(
        "grouped_gemm",
        "is several GEMMs in one launch, which tileplan does not model");
  std::swap(gemm.m, gemm.n);
  const absl::string_view trans_b = FirstOf(row, kTransBColumns);
  TILEPLAN_RETURN_IF_ERROR(
      SetMajors(row.Text(FirstOf(row, kTransAColumns)),
                row.HasColumn(trans_b) ? row.Text(trans_b) : "N", gemm));
  for (const auto& [column, type] : {std::pair("a_type", &gemm.b_type),
                                     {"b_type", &gemm.a_type},
                                     {"d_type", &gemm.out_type}}) {
    TILEPLAN_ASSIGN_OR_RETURN(const std::optional<DataType> given,
                              TypeIn(row, {{column}}));
    if (given) *type = given;
  }
  if (!gemm.a_type) gemm.a_type = gemm.b_type;
  if (row.Text("compute_type") == "xf32_r")
    gemm.instruction_type = DataType::kXf32;
  return absl::OkStatus();
}

absl::Status CheckNotTotal(const CsvTable& row) {
  static const LazyRE2 kTotal = {R"((?i)(.* )?((sub-?)?totals?|sum) ?:?)"};
  for (const std::string& cell : row.cells()) {
    if (!cell.empty() && !absl::ascii_isdigit(cell.back()) &&
        RE2::FullMatch(cell, *kTotal))
      return InvalidField(
          "its label", absl::StrCat("is ", Quoted(cell),
                                    ", so the row sums others and is no GEMM"));
  }
  return absl::OkStatus();
}

}  // namespace

std::optional<CsvTable> ParseShapeHeader(absl::string_view line) {
  // hipblaslt-bench numbers its results, as in "[0]:transA,transB".
  if (const size_t end = line.find("]:transA"); end != absl::string_view::npos)
    line.remove_prefix(end + 2);
  if (std::optional<CsvTable> table =
          CsvTable::FromHeader(line, {"m", "n", "k"}))
    return table;
  return CsvTable::FromHeader(
      line, {"token", "inter_dim", "model_dim", "expert", "topk"});
}

std::vector<std::string> UnusedColumns(const CsvTable& table) {
  std::vector<absl::string_view> used = {FirstOf(table, kCountColumns),
                                         FirstOf(table, kBatchColumns)};
  for (const Columns columns :
       {Columns(kInputColumns), Columns(kWeightColumns),
        Columns(kOutputColumns),
        IsExperts(table) ? Columns(kExpertColumns) : Columns(kSideColumns),
        IsBlas(table) ? Columns(kBlasColumns) : Columns()})
    used.insert(used.end(), columns.begin(), columns.end());
  return table.ColumnsOutside(used);
}

absl::StatusOr<LoggedGemm> ParseShapeRow(const CsvTable& row) {
  TILEPLAN_RETURN_IF_ERROR(CheckNotTotal(row));
  const Columns sides =
      IsExperts(row) ? Columns(kExpertColumns) : Columns(kSideColumns);
  LoggedGemm gemm;
  TILEPLAN_ASSIGN_OR_RETURN(gemm.m, SideIn(row, sides[0]));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.n, SideIn(row, sides[1]));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.k, SideIn(row, sides[2]));
  if (const absl::string_view column = FirstOf(row, kBatchColumns);
      !row.Text(column).empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(gemm.batch, SideIn(row, column));
  }
  TILEPLAN_ASSIGN_OR_RETURN(gemm.a_type, TypeIn(row, kInputColumns));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.b_type, TypeIn(row, kWeightColumns));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.out_type, TypeIn(row, kOutputColumns));
  if (IsExperts(row)) TILEPLAN_RETURN_IF_ERROR(ReadExpertColumns(row, gemm));
  if (IsBlas(row)) TILEPLAN_RETURN_IF_ERROR(ReadBlasColumns(row, gemm));
  return gemm;
}

absl::StatusOr<int64_t> CallsIn(const CsvTable& row) {
  const absl::string_view column = FirstOf(row, kCountColumns);
  TILEPLAN_ASSIGN_OR_RETURN(const int64_t calls,
                            row.Integer(column, 1, /*may_be_rounded=*/true));
  TILEPLAN_RETURN_IF_ERROR(CheckInRange(column, calls, 1, kMaxCallsInLine));
  return calls;
}

}  // namespace tileplan::shapes
