#include "server/gemm/origami/overrides.h"

#include <algorithm>

#include "server/base/arithmetic.h"

namespace tileplan::origami {
namespace {

// BLAS letters, A's first. K is contiguous in A under T, and in B under N.
enum class Layout : uint8_t { kNN, kNT, kTN, kTT };
using enum Layout;
using enum DataType;

Layout LayoutOf(const GemmFormat& format) {
  const bool b_is_n = format.b.major == Major::kK;
  if (format.a.major == Major::kK) return b_is_n ? kTN : kTT;
  return b_is_n ? kNN : kNT;
}

struct HandTunedKernel {
  DataType instruction_type;
  Layout layout;
  Mnk tile;
  double speedup;
};

constexpr HandTunedKernel kGfx950Kernels[] = {
    {kBf16, kNT, {160, 256, 64}, 1.2},  {kBf16, kNT, {208, 256, 64}, 1.2},
    {kBf16, kNT, {256, 160, 64}, 1.2},  {kBf16, kNT, {256, 192, 64}, 1.2},
    {kBf16, kNT, {192, 256, 64}, 1.1},  {kBf16, kNT, {256, 256, 64}, 1.15},
    {kBf16, kNN, {160, 256, 64}, 1.1},  {kBf16, kNN, {208, 256, 64}, 1.1},
    {kBf16, kNN, {256, 256, 64}, 1.05}, {kBf16, kTN, {160, 256, 64}, 1.1},
    {kBf16, kTN, {256, 96, 64}, 1.1},   {kBf16, kTN, {256, 192, 64}, 1.1},
    {kBf16, kTN, {192, 256, 64}, 1.05}, {kBf16, kTN, {256, 224, 64}, 1.05},
    {kBf16, kTN, {256, 256, 64}, 1.05}, {kXf32, kNN, {192, 256, 32}, 1.23},
    {kXf32, kTN, {128, 256, 32}, 1.26}, {kXf32, kTN, {192, 256, 32}, 1.23},
};

// One bf16 kernel that is known to be slow.
constexpr Mnk kSlowTile = {64, 32, 32};
constexpr double kSlowTileBias = 10;

// gfx950's best xf32 kernel, which gains most on large problems.
constexpr Mnk kFavouredXf32Tile = {256, 256, 32};
constexpr double kHighIntensityOpsPerByte = 1000;
constexpr double kHighIntensityBias = 0.4;
constexpr double kLowIntensityNtBias = 0.6;
constexpr double kLowIntensityBias = 0.8;

// Deep xf32 tiles on problems that are long in K.
constexpr int64_t kDeepTileK = 128;
constexpr double kLongKRatio = 16;
constexpr double kLongKBias = 0.5;

}  // namespace

double HandTunedSpeedup(const OverrideKey& key) {
  if (key.arch != Arch::kGfx950) return 1;
  for (const HandTunedKernel& kernel : kGfx950Kernels) {
    if (kernel.instruction_type == key.instruction_type &&
        kernel.layout == LayoutOf(key.format) && kernel.tile == key.tile) {
      return kernel.speedup;
    }
  }
  return 1;
}

Bias::Bias(const OverrideKey& key)
    : depends_on_shape_(key.arch == Arch::kGfx950 &&
                        key.instruction_type == kXf32),
      a_bytes_(Bytes(key.format.a.type)) {
  const Layout layout = LayoutOf(key.format);
  if (key.tile == kSlowTile && layout == kNN && key.format.a.type == kBf16 &&
      key.format.b.type == kBf16) {
    always_ = kSlowTileBias;
  }
  if (!depends_on_shape_) return;
  if (key.tile == kFavouredXf32Tile && layout != kTT) {
    high_intensity_ = kHighIntensityBias;
    low_intensity_ = layout == kNT ? kLowIntensityNtBias : kLowIntensityBias;
  }
  if (key.tile.k >= kDeepTileK) long_k_ = kLongKBias;
}

double Bias::ForXf32(const GemmShape& shape) const {
  const double m = Real(shape.m);
  const double n = Real(shape.n);
  const double k = Real(shape.k);
  // Each multiply-add is emulated by three, so it counts as six operations.
  const double ops_per_byte =
      6 * m * n * k / (a_bytes_ * (m * n + n * k + m * k));
  return always_ *
         (ops_per_byte >= kHighIntensityOpsPerByte ? high_intensity_
                                                   : low_intensity_) *
         (k >= kLongKRatio * std::max(m, n) ? long_k_ : 1);
}

}  // namespace tileplan::origami
