#include "server/shapes/aiter_notices.h"

#include <string>

#include "absl/strings/match.h"
#include "re2/re2.h"
#include "server/base/error.h"

namespace tileplan::shapes {
namespace {

absl::StatusOr<DataType> NamedType(const std::string& details,
                                   const RE2& pattern, DataType absent) {
  std::string name;
  if (!RE2::PartialMatch(details, pattern, &name)) return absent;
  return Within("aiter's type", ParseDataType(name));
}

}  // namespace

absl::StatusOr<LoggedGemm> ParseAiterNotice(absl::string_view notice) {
  static const LazyRE2 kNotice = {
      R"(^shape is (?:B:(\d+), )?M:(\d+), N:(\d+), K:(\d+)([, ][^\[]*)not found tuned config in (?:.*?/)?([^/]*?)\.csv)"};
  static const LazyRE2 kWeightType = {R"(q_dtype_w: ?(torch\.\w+))"};
  static const LazyRE2 kInputType = {R"(\bdtype='?(torch\.\w+))"};
  static const LazyRE2 kOutputType = {R"(\botype='?(torch\.\w+))"};
  std::string batch, m, n, k, details, table;
  if (!RE2::PartialMatch(std::string(notice), *kNotice, &batch, &m, &n, &k,
                         &details, &table))
    return InvalidField("aiter's notice",
                        "does not give M, N, K and a table that lacks them");
  LoggedGemm gemm;
  TILEPLAN_ASSIGN_OR_RETURN(gemm.m, ParseSide("M", m));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.n, ParseSide("N", n));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.k, ParseSide("K", k));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.batch,
                            ParseSide("B", batch.empty() ? "1" : batch));
  if (absl::StrContains(table, "a4w4")) {
    gemm.a_type = DataType::kF4;
    gemm.mx_block = 32;
  } else if (absl::StrContains(table, "a8w8")) {
    TILEPLAN_ASSIGN_OR_RETURN(gemm.a_type,
                              NamedType(details, *kWeightType, DataType::kF8));
    if (absl::StrContains(table, "blockscale")) gemm.scale_block = 128;
  } else if (absl::StrContains(table, "bf16") ||
             RE2::PartialMatch(details, *kInputType)) {
    TILEPLAN_ASSIGN_OR_RETURN(const DataType type,
                              NamedType(details, *kInputType, DataType::kBf16));
    gemm.a_type = type;
    TILEPLAN_ASSIGN_OR_RETURN(
        gemm.out_type, NamedType(details, *kOutputType, DefaultOutType(type)));
  } else {
    return BadWord("aiter's table", table, "one for a8w8, a4w4 or bf16");
  }
  return gemm;
}

}  // namespace tileplan::shapes
