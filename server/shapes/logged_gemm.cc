#include "server/shapes/logged_gemm.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/base/error.h"

namespace tileplan::shapes {
namespace {

absl::StatusOr<bool> IsTransposed(absl::string_view field,
                                  absl::string_view letter) {
  if (letter.size() != 1 || !absl::StrContains("NnTtCc", letter))
    return BadWord(field, letter, "N or T");
  return !absl::EqualsIgnoreCase(letter, "n");
}

}  // namespace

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

absl::Status SetMajors(absl::string_view transpose_a,
                       absl::string_view transpose_b, LoggedGemm& gemm) {
  TILEPLAN_ASSIGN_OR_RETURN(const bool a_transposed,
                            IsTransposed("transA", transpose_a));
  TILEPLAN_ASSIGN_OR_RETURN(const bool b_transposed,
                            IsTransposed("transB", transpose_b));
  gemm.b_major = a_transposed ? Major::kK : Major::kMn;
  gemm.a_major = b_transposed ? Major::kMn : Major::kK;
  return absl::OkStatus();
}

absl::StatusOr<LoggedGemm> FromBlas(const BlasCall& call) {
  LoggedGemm gemm = {
      .a_type = call.b_type, .b_type = call.a_type, .out_type = call.out_type};
  TILEPLAN_ASSIGN_OR_RETURN(gemm.n, ParseSide("m", call.m));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.m, ParseSide("n", call.n));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.k, ParseSide("k", call.k));
  TILEPLAN_ASSIGN_OR_RETURN(gemm.batch, ParseSide("the batch", call.batch));
  TILEPLAN_RETURN_IF_ERROR(SetMajors(call.transpose_a, call.transpose_b, gemm));
  return gemm;
}

}  // namespace tileplan::shapes
