// One GEMM, from one line of each kind of log.

#ifndef TILEPLAN_SERVER_EXPORT_LOG_FORMATS_H_
#define TILEPLAN_SERVER_EXPORT_LOG_FORMATS_H_

#include <compare>
#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/base/csv.h"
#include "server/gemm/problem.h"

namespace tileplan::exports {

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
// text. `is_terminated` is whether a line break follows, as it would not in a
// cut file.

// HIPBLASLT_LOG_MASK=32 prints these, perhaps after other output on the line.
bool IsHipblasltLine(absl::string_view line);
absl::StatusOr<LoggedGemm> ParseHipblasltLine(absl::string_view line,
                                              bool is_terminated);

// PyTorch's TunableOp. Gives nothing for a Validator row.
bool IsTunableOpLine(absl::string_view line);
absl::StatusOr<std::optional<LoggedGemm>> ParseTunableOpLine(
    absl::string_view line, bool is_terminated);

// A table with m, n and k, as most of aiter's are, or aiter's list of experts.
std::optional<CsvTable> ParseShapeHeader(absl::string_view line);
absl::StatusOr<LoggedGemm> ParseShapeRow(const CsvTable& row);

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_LOG_FORMATS_H_
