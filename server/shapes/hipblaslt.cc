#include "server/shapes/hipblaslt.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/base/error.h"

namespace tileplan::shapes {
namespace {

using Words = std::vector<absl::string_view>;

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

// Workers that share a log break into each other's lines.
absl::Status CheckWhole(const Words& words, bool is_terminated) {
  const auto count = [&](absl::string_view flag) {
    return std::ranges::count(words, flag);
  };
  for (const absl::string_view flag :
       {"-m", "-n", "-k", "--transA", "--transB", "--batch_count", "--a_type",
        "--b_type", "--d_type"}) {
    if (count(flag) > 1)
      return InvalidField(flag, "comes twice, so two calls may be mixed");
  }
  // The types come after the sizes.
  if (!ValueOf(words, {"--precision", "-r"}).empty()) return absl::OkStatus();
  const bool has_last_type = !ValueOf(words, {"--d_type"}).empty();
  if (!is_terminated && !has_last_type) return CutShort();
  const bool is_logged = count("--api_method") > 0;
  if (is_logged &&
      !(has_last_type && count("--a_type") > 0 && count("--b_type") > 0))
    return InvalidField("a logged call",
                        "stops before its types, so it was cut or broken into");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<LoggedGemm> ParseBenchCommand(absl::string_view command,
                                             bool is_terminated) {
  const Words words =
      absl::StrSplit(command, absl::ByAnyChar(" \t=\""), absl::SkipEmpty());
  if (std::ranges::count(words, "--grouped_gemm") > 0) {
    return InvalidField(
        "--grouped_gemm",
        "is several GEMMs in one launch, which tileplan does not model");
  }
  TILEPLAN_RETURN_IF_ERROR(CheckWhole(words, is_terminated));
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

}  // namespace tileplan::shapes
