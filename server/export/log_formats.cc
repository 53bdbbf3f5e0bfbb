#include "server/export/log_formats.h"

#include <algorithm>
#include <initializer_list>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/base/error.h"

namespace tileplan::exports {
namespace {

using Words = std::vector<absl::string_view>;

constexpr absl::string_view kBenchCommand = "hipblaslt-bench ";
constexpr absl::string_view kOpMark = "TunableOp_";

absl::Status CutShort() {
  return InvalidField("the line", "has no end, so the file may be cut short");
}

absl::Status BadWord(absl::string_view field, absl::string_view text,
                     absl::string_view wanted) {
  return InvalidField(
      field, absl::StrCat("is ", text.empty() ? "missing" : Quoted(text),
                          "; it must be ", wanted));
}

absl::StatusOr<int64_t> ParseSide(absl::string_view field,
                                  absl::string_view text) {
  int64_t side = 0;
  if (absl::SimpleAtoi(text, &side) && side >= 1) return side;
  return BadWord(field, text, "a whole number, 1 or more");
}

// Column-major, so a linear layer is TN, with the weight as A and the tokens as
// n.
struct BlasCall {
  absl::string_view m, n, k, batch;
  absl::string_view transpose_a, transpose_b;
  DataType a_type, b_type, out_type;
};

absl::StatusOr<bool> IsTransposed(absl::string_view field,
                                  absl::string_view letter) {
  if (letter.size() != 1 || !absl::StrContains("NnTtCc", letter))
    return BadWord(field, letter, "N or T");
  return !absl::EqualsIgnoreCase(letter, "n");
}

absl::StatusOr<LoggedGemm> FromBlas(const BlasCall& call) {
  LoggedGemm gemm = {
      .a_type = call.b_type, .b_type = call.a_type, .out_type = call.out_type};
  TILEPLAN_ASSIGN_OR_RETURN(gemm.n, ParseSide("m", call.m));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.m, ParseSide("n", call.n));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.k, ParseSide("k", call.k));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.batch, ParseSide("the batch", call.batch));
  TILEPLAN_ASSIGN_OR_RETURN(const bool a_transposed,
                            IsTransposed("transA", call.transpose_a));
  TILEPLAN_ASSIGN_OR_RETURN(const bool b_transposed,
                            IsTransposed("transB", call.transpose_b));
  gemm.b_major = a_transposed ? Major::kK : Major::kMn;
  gemm.a_major = b_transposed ? Major::kMn : Major::kK;
  return gemm;
}

// The word after the first of these flags that is present.
absl::string_view ValueOf(const Words& words,
                          std::initializer_list<absl::string_view> flags,
                          absl::string_view absent = "") {
  for (const absl::string_view flag : flags) {
    const auto found = std::ranges::find(words, flag);
    if (found != words.end()) return found + 1 == words.end() ? "" : found[1];
  }
  return absent;
}

// The defaults here and below are hipblaslt-bench's own.
absl::StatusOr<DataType> BenchType(const Words& words, absl::string_view flag) {
  const absl::string_view name =
      ValueOf(words, {flag, "--precision", "-r"}, "f16_r");
  return Within(flag, ParseDataType(absl::StripSuffix(name, "_r")));
}

// Spreadsheets change the delimiter, and may add quotes.
Words OpFields(absl::string_view line) {
  return absl::StrSplit(line, absl::ByAnyChar(",;\t\" "), absl::SkipEmpty());
}

// Names hold underscores too, as Float8_e4m3fn does, so the longest one wins.
absl::StatusOr<std::vector<DataType>> OpTypes(absl::string_view names) {
  std::vector<DataType> types;
  for (absl::string_view name = names; !names.empty();) {
    constexpr size_t kLongestName = 32;
    name = name.substr(0, kLongestName);
    if (const absl::StatusOr<DataType> type = ParseDataType(name); type.ok()) {
      types.push_back(*type);
      names.remove_prefix(std::min(name.size() + 1, names.size()));
      name = names;
    } else if (const size_t cut = name.rfind('_');
               cut != absl::string_view::npos) {
      name = name.substr(0, cut);
    } else {
      return Within("the op's type", type.status());
    }
  }
  return types;
}

// The first of these columns that has a value in this row.
absl::StatusOr<std::optional<DataType>> TypeIn(
    const CsvTable& row, std::initializer_list<absl::string_view> columns) {
  for (const absl::string_view column : columns) {
    if (row.Text(column).empty()) continue;
    TILEPLAN_ASSIGN_WITHIN(column, const DataType type,
                           ParseDataType(row.Text(column)));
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
  TILEPLAN_ASSIGN_OR_RETURN(gemm.out_type, TypeIn(row, {"dtype"}));
  return absl::OkStatus();
}

}  // namespace

bool IsHipblasltLine(absl::string_view line) {
  return absl::StrContains(line, kBenchCommand);
}

absl::StatusOr<LoggedGemm> ParseHipblasltLine(absl::string_view line,
                                              bool is_terminated) {
  const Words words = absl::StrSplit(
      line.substr(std::min(line.find(kBenchCommand), line.size())),
      absl::ByAnyChar(" \t=\""), absl::SkipEmpty());
  // The types come after the sizes.
  if (!is_terminated &&
      ValueOf(words, {"--d_type", "--precision", "-r"}).empty())
    return CutShort();
  if (std::ranges::count(words, "--grouped_gemm") > 0) {
    return InvalidField(
        "--grouped_gemm",
        "is several GEMMs in one launch, which tileplan does not model");
  }
  BlasCall call = {
      ValueOf(words, {"-m", "--sizem"}), ValueOf(words, {"-n", "--sizen"}),
      ValueOf(words, {"-k", "--sizek"}), ValueOf(words, {"--batch_count"}, "1"),
      ValueOf(words, {"--transA"}, "N"), ValueOf(words, {"--transB"}, "N")};
  TILEPLAN_ASSIGN_OR_RETURN(call.a_type, BenchType(words, "--a_type"));
  TILEPLAN_ASSIGN_OR_RETURN(call.b_type, BenchType(words, "--b_type"));
  TILEPLAN_ASSIGN_OR_RETURN(call.out_type, BenchType(words, "--d_type"));
  TILEPLAN_ASSIGN_OR_RETURN(LoggedGemm gemm, FromBlas(call));
  if (ValueOf(words, {"--compute_type"}) == "xf32_r")
    gemm.instruction_type = DataType::kXf32;
  return gemm;
}

bool IsTunableOpLine(absl::string_view line) {
  const absl::string_view start =
      absl::StripPrefix(absl::StripLeadingAsciiWhitespace(line), "\"");
  const absl::string_view first =
      start.substr(0, start.find_first_of(",;\t\" "));
  return first == "Validator" || absl::StrContains(first, kOpMark);
}

absl::StatusOr<std::optional<LoggedGemm>> ParseTunableOpLine(
    absl::string_view line, bool is_terminated) {
  Words fields = OpFields(line);
  if (!fields.empty() && fields[0] == "Validator")
    return std::optional<LoggedGemm>();
  if (!is_terminated && fields.size() < 3 && !absl::StrContains(line, "_ld_"))
    return CutShort();
  fields.resize(2);
  // ScaledGemmTunableOp_<a>_<b>_<out>_TN, or any other with one type.
  const Words op = absl::StrSplit(fields[0], kOpMark);
  TILEPLAN_ASSIGN_OR_RETURN(const std::vector<DataType> types,
                            OpTypes(op.back().substr(0, op.back().rfind('_'))));
  if (types.size() != 1 && types.size() != 3)
    return BadWord("the op", fields[0], "a GEMM with one type or three");
  // tn_<m>_<n>_<k>, and then perhaps _B_<batch>.
  Words params = absl::StrSplit(fields[1], '_');
  params.resize(6);
  if (params[0].size() != 2)
    return BadWord("the op's signature", fields[1], "like tn_1280_32_8192");
  TILEPLAN_ASSIGN_OR_RETURN(
      const LoggedGemm gemm,
      FromBlas({params[1], params[2], params[3],
                params[4] == "B" ? params[5] : "1", params[0].substr(0, 1),
                params[0].substr(1), types.front(), types[types.size() / 2],
                types.back()}));
  return std::optional(gemm);
}

std::optional<CsvTable> ParseShapeHeader(absl::string_view line) {
  if (std::optional<CsvTable> table =
          CsvTable::FromHeader(line, {"m", "n", "k"}))
    return table;
  return CsvTable::FromHeader(
      line, {"token", "inter_dim", "model_dim", "expert", "topk"});
}

absl::StatusOr<LoggedGemm> ParseShapeRow(const CsvTable& row) {
  const bool is_experts = row.HasColumn("inter_dim");
  LoggedGemm gemm;
  TILEPLAN_ASSIGN_OR_RETURN(gemm.m, SideIn(row, is_experts ? "token" : "m"));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.n,
                            SideIn(row, is_experts ? "inter_dim" : "n"));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.k,
                            SideIn(row, is_experts ? "model_dim" : "k"));
  if (const absl::string_view column = row.HasColumn("batch") ? "batch" : "b";
      !row.Text(column).empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(gemm.batch, SideIn(row, column));
  }
  TILEPLAN_ASSIGN_OR_RETURN(
      gemm.a_type, TypeIn(row, {"a_dtype", "q_dtype_a", "q_dtype_w", "dtype"}));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.b_type, TypeIn(row, {"b_dtype", "q_dtype_w"}));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.out_type,
                            TypeIn(row, {"out_dtype", "outdtype"}));
  if (is_experts) TILEPLAN_RETURN_IF_ERROR(ReadExpertColumns(row, gemm));
  return gemm;
}

}  // namespace tileplan::exports
