// Which candidates the model will score, and which cache hints it expects.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_ELIGIBILITY_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_ELIGIBILITY_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "server/gemm/origami/tile.h"

namespace tileplan::origami {

// The hint that loads an operand past the caches (non-temporal).
inline constexpr int32_t kStreamHint = 4;

struct CacheHints {
  int32_t a = 0;
  int32_t b = 0;

  bool operator==(const CacheHints&) const = default;
};

// The config's own hints, with those that are unset inferred.
CacheHints ResolveHints(const GemmFormat& format, const GemmShape& shape,
                        const KernelConfig& config);

enum class Flaw : uint8_t {
  kExceedsLds,
  kSplitsSmallBatchedOutput,
  kDotProductNeedsSmallM,
  kWrongCacheHint,
};

inline bool FitsLds(const Machine& machine, const Tile& tile) {
  return tile.a_step_bytes + tile.b_step_bytes <=
         static_cast<double>(machine.lds_bytes);
}

// The first rule that the tile breaks, if any.
std::optional<Flaw> FindFlaw(const Setting& setting, const Tile& tile,
                             const GemmShape& shape);

// The stable name that the API reports.
// The same, apart from LDS, for a config that has not been prepared.
std::optional<Flaw> FindShapeFlaw(const GemmFormat& format,
                                  const KernelConfig& config,
                                  const GemmShape& shape);

absl::string_view FlawName(Flaw flaw);

// With the numbers, and what would be accepted.
std::string DescribeFlaw(Flaw flaw, const Setting& setting, const Tile& tile,
                         const GemmShape& shape);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_ELIGIBILITY_H_
