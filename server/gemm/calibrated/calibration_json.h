// Calibration files, whose format docs/calibration.md gives.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_CALIBRATION_JSON_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_CALIBRATION_JSON_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/gemm/calibrated/calibration.h"

namespace tileplan::calibrated {

inline constexpr int64_t kMaxCalibrationBytes = 64 << 20;

absl::StatusOr<Calibration> ParseCalibration(absl::string_view text);
// It may be in gzip. FAILED_PRECONDITION if the system is at fault, and not the
// content.
absl::StatusOr<Calibration> ReadCalibration(const std::string& path);

// Equal calibrations give equal text. Winners are not part of a file.
std::string ToJson(const Calibration& calibration);

void WriteJson(const Calibration& calibration,
               absl::FunctionRef<void(absl::string_view)> write);

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_CALIBRATION_JSON_H_
