// One GEMM from a log, and what the readers of each format share.

#ifndef TILEPLAN_SERVER_SHAPES_LOGGED_GEMM_H_
#define TILEPLAN_SERVER_SHAPES_LOGGED_GEMM_H_

#include <compare>
#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/gemm/problem.h"

namespace tileplan::shapes {

// Keeps the sum over every line within 64 bits.
inline constexpr int64_t kMaxCallsInLine = int64_t{1} << 32;

// In tileplan's terms: m is the tokens, and B the weight. What the line does
// not say is unset, or 0.
struct LoggedGemm {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t batch = 0;
  std::optional<DataType> a_type;
  std::optional<DataType> b_type;
  std::optional<DataType> out_type;
  std::optional<DataType> instruction_type;
  std::optional<Major> a_major;
  std::optional<Major> b_major;
  int32_t scale_block = 0;
  int32_t mx_block = 0;
  int32_t expert_count = 0;
  int32_t experts_per_token = 0;
  bool ungated = false;

  auto operator<=>(const LoggedGemm&) const = default;
};

// An error's field is a flag or a column of the format, and never the file's
// text.
absl::Status BadWord(absl::string_view field, absl::string_view text,
                     absl::string_view wanted);
absl::Status CutShort();
absl::StatusOr<int64_t> ParseSide(absl::string_view field,
                                  absl::string_view text);

// From BLAS's letters.
absl::Status SetMajors(absl::string_view transpose_a,
                       absl::string_view transpose_b, LoggedGemm& gemm);

// Column-major, so a linear layer is TN, with the weight as A and the tokens as
// n.
struct BlasCall {
  absl::string_view m, n, k, batch;
  absl::string_view transpose_a, transpose_b;
  DataType a_type, b_type, out_type;
};

absl::StatusOr<LoggedGemm> FromBlas(const BlasCall& call);

}  // namespace tileplan::shapes

#endif  // TILEPLAN_SERVER_SHAPES_LOGGED_GEMM_H_
