#include "server/gemm/kernels/triton/launch_limits.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/gemm/kernels/footprint.h"

namespace tileplan::kernels {
namespace {

// Compiling with Triton 3.6 and 3.9 showed up to 1/32 of padding.
constexpr double kAsyncPadding = 17.0 / 16;
constexpr int64_t kMaxTensorElements = 1 << 20;  // TRITON_MAX_TENSOR_NUMEL.
constexpr int64_t kMaxLanesPerWorkgroup = 1024;
constexpr int64_t kNvidiaReservedBytes = 1024;  // CUDA's, in each block.

bool IsPowerOfTwo(int64_t x) {
  return std::has_single_bit(static_cast<uint64_t>(x));
}

double LdsBytes(const Target& target, const GemmFormat& format,
                const KernelConfig& config, bool with_margin) {
  const Footprint footprint = FootprintOf(target, format, config);
  const double stages = config.num_stages;
  if (stages == 1) {
    return target.is_nvidia ? footprint.BufferBytes()
                            : std::max(footprint.a_bytes, footprint.b_bytes);
  }
  if (target.copies_async && (with_margin || !target.is_nvidia)) {
    return stages * footprint.BufferBytes() * kAsyncPadding;
  }
  // On sm90 and sm100 only the fast instruction takes the extra buffer. To
  // reach it, the engines swap the operands of a short tile of FP8 experts.
  const bool may_swap = target.kernel == Kernel::kTritonMoe &&
                        Bits(format.a.type) == 8 &&
                        format.a.type != DataType::kI8;
  const int64_t rows =
      may_swap ? std::max(config.tile.m, config.tile.n) : config.tile.m;
  const bool has_extra = target.copies_async &&
                         rows >= target.core->full_rate_rows &&
                         config.num_warps >= kSimdsPerCu;
  return (has_extra ? stages : stages - 1) * footprint.BufferBytes();
}

std::optional<Refusal> CheckLds(const Target& target, const GemmFormat& format,
                                const KernelConfig& config, bool with_margin) {
  const double needed = LdsBytes(target, format, config, with_margin);
  const int64_t limit =
      target.lds_bytes - (target.is_nvidia ? kNvidiaReservedBytes : 0);
  if (needed <= Real(limit)) return std::nullopt;
  return Refusal{
      "EXCEEDS_LDS",
      absl::StrFormat(
          "needs %.0f bytes of LDS with %d stage%s, and a workgroup has %d",
          needed, config.num_stages, config.num_stages == 1 ? "" : "s", limit)};
}

std::optional<Refusal> CheckCompiles(const Target& target,
                                     const GemmFormat& format,
                                     const KernelConfig& config) {
  const auto [m, n, k] = config.tile;
  if (!std::ranges::all_of(
          std::initializer_list<int64_t>{m, n, k, config.num_warps},
          IsPowerOfTwo)) {
    return Refusal{
        "NOT_POWER_OF_TWO",
        "Triton compiles only sides and warp counts that are powers of two"};
  }
  if (std::max({m * n, m * k, n * k}) > kMaxTensorElements) {
    return Refusal{
        "TILE_TOO_LARGE",
        absl::StrFormat("a block in Triton holds at most %d elements",
                        kMaxTensorElements)};
  }
  if (const int64_t most = kMaxLanesPerWorkgroup / target.core->lanes;
      config.num_warps > most) {
    return Refusal{"TOO_MANY_WARPS",
                   absl::StrFormat("a workgroup has at most %d warps", most)};
  }
  if (!target.is_nvidia) return std::nullopt;
  const int64_t least_k =
      std::max(Bits(format.a.type), Bits(format.b.type)) <= 8 ? 32 : 16;
  if (k < least_k) {
    return Refusal{
        "STEP_TOO_SHORT",
        absl::StrFormat(
            "tl.dot on NVIDIA needs a K of %d or more for these types",
            least_k)};
  }
  if (config.waves_per_eu > 0 || config.matrix_instr_nonkdim > 0 ||
      config.kpack > 1) {
    return Refusal{
        "UNSUPPORTED_KNOB",
        "waves_per_eu, matrix_instr_nonkdim and kpack are only for AMD"};
  }
  const auto is_e4m3 = [](const Operand& operand) {
    return WithFp8Flavour(operand.type, false) == DataType::kF8;
  };
  if (!InfoOf(target.arch).has_fp8 &&
      (is_e4m3(format.a) || is_e4m3(format.b))) {
    return Refusal{"UNSUPPORTED_TYPE", "Triton has no e4m3 FP8 before sm89"};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> CheckLaunch(const Target& target,
                                   const GemmFormat& format,
                                   const KernelConfig& config) {
  if (!IsTriton(target.kernel)) return std::nullopt;
  if (auto refusal = CheckCompiles(target, format, config)) return refusal;
  if (target.kernel == Kernel::kTritonMoe && config.split_k > 1) {
    return Refusal{"UNSUPPORTED_KNOB",
                   "the engines' expert kernel cannot split K"};
  }
  // Such a config does launch, and the engines raise no error.
  if (IsScaled(format) && !Divides(config.tile.k, format.scale_block_k)) {
    return Refusal{"STEP_CROSSES_SCALE_BLOCK",
                   absl::StrFormat("a step takes one scale, so a K that does "
                                   "not divide %d gives wrong results",
                                   format.scale_block_k)};
  }
  return CheckLds(target, format, config, /*with_margin=*/false);
}

std::optional<Refusal> CheckLdsWithMargin(const Target& target,
                                          const GemmFormat& format,
                                          const KernelConfig& config) {
  // The engines' kernel for narrow experts loads a scale and a zero point for
  // each element. Compiled with Triton 3.9, that took up to 4 bytes of LDS in
  // all.
  GemmFormat staged = format;
  if (target.kernel == Kernel::kTritonMoe &&
      Bits(format.b.type) < Bits(format.a.type))
    staged.b.type = DataType::kF32;
  return CheckLds(target, staged, config, /*with_margin=*/true);
}

}  // namespace tileplan::kernels
