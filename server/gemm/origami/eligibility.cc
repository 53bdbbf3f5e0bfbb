#include "server/gemm/origami/eligibility.h"

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/gemm/origami/memory.h"

namespace tileplan::origami {
namespace {

// A batched product this small should get one workgroup. Fitted.
constexpr int64_t kSmallOutputSide = 256;
constexpr int64_t kSmallOutputDepth = 1024;

constexpr Mnk kDotProductInstruction = {1, 1, 64};
constexpr int64_t kDotProductMaxM = 2;

// An operand is streamed when it is this many times the size of the other, and
// so few tiles read each part of it that caching would gain nothing. Fitted.
constexpr double kStreamSizeRatio = 6;
constexpr int64_t kStreamMaxReaders = 2;

CacheHints WantedHints(const GemmFormat& format, const GemmShape& shape,
                       const Mnk& tile) {
  if (!FillsWholeLines(format.a.type, shape.k) ||
      !FillsWholeLines(format.a.type, tile.k)) {
    return {};
  }
  const double a_bytes_per_k = Real(shape.m) * Bytes(format.a.type);
  const double b_bytes_per_k = Real(shape.n) * Bytes(format.b.type);
  if (format.b.major == Major::kK && shape.m <= kStreamMaxReaders * tile.m &&
      b_bytes_per_k >= kStreamSizeRatio * a_bytes_per_k) {
    return {.b = kStreamHint};
  }
  if (format.a.major == Major::kK && shape.n <= kStreamMaxReaders * tile.n &&
      a_bytes_per_k >= kStreamSizeRatio * b_bytes_per_k) {
    return {.a = kStreamHint};
  }
  return {};
}

bool HintsAreAccepted(const GemmFormat& format, const GemmShape& shape,
                      const KernelConfig& config) {
  if (!config.a_cache_hint && !config.b_cache_hint) return true;
  const CacheHints wanted = WantedHints(format, shape, config.tile);
  const CacheHints hints = ResolveHints(format, shape, config);
  // When one operand must stream, the other's hint is free.
  if (wanted.a == kStreamHint) return hints.a == kStreamHint;
  if (wanted.b == kStreamHint) return hints.b == kStreamHint;
  return hints.a == 0 && hints.b == 0;
}

bool IsSmallBatched(const GemmShape& shape) {
  return shape.batch > 1 && shape.m <= kSmallOutputSide &&
         shape.n <= kSmallOutputSide && shape.k < kSmallOutputDepth;
}

}  // namespace

CacheHints ResolveHints(const GemmFormat& format, const GemmShape& shape,
                        const KernelConfig& config) {
  const CacheHints wanted = WantedHints(format, shape, config.tile);
  return {config.a_cache_hint.value_or(wanted.a),
          config.b_cache_hint.value_or(wanted.b)};
}

std::optional<Flaw> FindFlaw(const Setting& setting, const Tile& tile,
                             const GemmShape& shape) {
  if (!FitsLds(setting.machine, tile)) return Flaw::kExceedsLds;
  return FindShapeFlaw(setting.format, tile.config, shape);
}

std::optional<Flaw> FindShapeFlaw(const GemmFormat& format,
                                  const KernelConfig& config,
                                  const GemmShape& shape) {
  if (IsSmallBatched(shape) &&
      (config.tile.m < shape.m || config.tile.n < shape.n)) {
    return Flaw::kSplitsSmallBatchedOutput;
  }
  if (config.instruction == kDotProductInstruction &&
      shape.m > kDotProductMaxM) {
    return Flaw::kDotProductNeedsSmallM;
  }
  if (!HintsAreAccepted(format, shape, config)) {
    return Flaw::kWrongCacheHint;
  }
  return std::nullopt;
}

absl::string_view FlawName(Flaw flaw) {
  switch (flaw) {
    case Flaw::kExceedsLds:
      return "EXCEEDS_LDS";
    case Flaw::kSplitsSmallBatchedOutput:
      return "SPLITS_SMALL_BATCHED_OUTPUT";
    case Flaw::kDotProductNeedsSmallM:
      return "DOT_PRODUCT_NEEDS_SMALL_M";
    case Flaw::kWrongCacheHint:
      return "WRONG_CACHE_HINT";
  }
  __builtin_unreachable();
}

std::string DescribeFlaw(Flaw flaw, const Setting& setting, const Tile& tile,
                         const GemmShape& shape) {
  switch (flaw) {
    case Flaw::kExceedsLds:
      return absl::StrFormat("needs %.0f bytes of LDS, and the device has %d",
                             tile.a_step_bytes + tile.b_step_bytes,
                             setting.machine.lds_bytes);
    case Flaw::kSplitsSmallBatchedOutput:
      return absl::StrFormat(
          "splits a small batched output; use a tile of at least %dx%d",
          shape.m, shape.n);
    case Flaw::kDotProductNeedsSmallM:
      return absl::StrFormat("uses the %s instruction, which needs m <= %d",
                             ToString(kDotProductInstruction), kDotProductMaxM);
    case Flaw::kWrongCacheHint: {
      const CacheHints has = ResolveHints(setting.format, shape, tile.config);
      const CacheHints wanted =
          WantedHints(setting.format, shape, tile.config.tile);
      return absl::StrFormat(
          "has cache hints %d and %d; use %d and %d, or leave them unset",
          has.a, has.b, wanted.a, wanted.b);
    }
  }
  __builtin_unreachable();
}

}  // namespace tileplan::origami
