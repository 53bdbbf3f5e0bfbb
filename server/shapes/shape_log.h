// The distinct GEMMs in a log of any length.

#ifndef TILEPLAN_SERVER_SHAPES_SHAPE_LOG_H_
#define TILEPLAN_SERVER_SHAPES_SHAPE_LOG_H_

#include <cstdint>
#include <functional>
#include <istream>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/lines.h"
#include "server/shapes/logged_gemm.h"

namespace tileplan::shapes {

// Bounds the memory. Sixteen weights at every M up to 16384 reach it.
inline constexpr int64_t kMaxLoggedShapes = 1 << 18;

// Lines that were skipped for one kind of reason.
struct SkippedLines {
  int64_t count = 0;
  int64_t first_line = 0;
  std::string reason;  // The first one's.
};

struct ShapeLog {
  std::map<LoggedGemm, int64_t> call_counts;
  std::vector<SkippedLines> skipped;  // In order of appearance.
  std::vector<std::string>
      notes;  // On columns that were not used, and the like.
};

// Tells the format from each line, so logs may be mixed or joined. Calls
// `progress` now and then on a long one. It fails if no line has a GEMM.
absl::StatusOr<ShapeLog> ReadShapeLog(
    std::istream& input,
    const std::function<void(const LineReader&)>& progress);

// "skipped 3 lines, starting at line 7: m is 0; ...".
std::string ToString(const SkippedLines& skipped);

}  // namespace tileplan::shapes

#endif  // TILEPLAN_SERVER_SHAPES_SHAPE_LOG_H_
