#include "server/gemm/calibrated/work.h"

#include <bit>

#include "server/gemm/kernels/footprint.h"

namespace tileplan::calibrated {
namespace {

using kernels::kInstructionSide;

constexpr double kLdsLineBytes = 128;
constexpr int64_t kVectorElements = 16;  // What Triton specialises strides on.

double MatrixCycles(const kernels::Target& target, const GemmFormat& format,
                    const KernelConfig& config) {
  const kernels::Core& core = *target.core;
  const int64_t rate = target.FlopsPerCycle(format);
  const Mnk& tile = config.tile;
  // Warps beyond one for each instruction's square repeat each other's work.
  const int64_t elements = std::max(
      std::max(tile.m, kInstructionSide) * std::max(tile.n, kInstructionSide),
      kInstructionSide * kInstructionSide * config.num_warps);
  // sm90's fast instruction needs 64 rows and a warp on every SIMD.
  const bool is_half_rate =
      core.full_rate_rows > kInstructionSide &&
      (tile.m < core.full_rate_rows || config.num_warps < kernels::kSimdsPerCu);
  return 2 * Real(elements) * Real(tile.k) / Real(rate) *
         (is_half_rate ? 2 : 1);
}

}  // namespace

TileWork CountTile(const kernels::Target& target, const GemmFormat& format,
                   const KernelConfig& config) {
  const kernels::Footprint footprint =
      kernels::FootprintOf(target, format, config);
  const Mnk& tile = config.tile;
  return {
      .block_m = Real(tile.m),
      .block_n = Real(tile.n),
      .block_k = Real(tile.k),
      .split_k = Real(config.split_k),
      .matrix_cycles = MatrixCycles(target, format, config),
      .lds_lines =
          (footprint.BufferBytes() + footprint.fragment_bytes) / kLdsLineBytes,
      .a_bytes = footprint.a_bytes,
      .b_bytes = footprint.b_bytes,
      .load_runs = Real((format.a.major == Major::kK ? tile.m : tile.k) +
                        (format.b.major == Major::kK ? tile.n : tile.k)),
      .warps = Real(config.num_warps),
      .prefetch_depth = std::max(config.num_stages - 1.0, 0.5),
      .spill_share = footprint.spill_share,
      .residents = footprint.residents,
      .is_odd = !std::has_single_bit(static_cast<uint64_t>(tile.m * tile.n))};
}

Gemms CountGemms(const kernels::Target& target, const Problem& problem,
                 const kernels::Routing& routing) {
  const GemmFormat& format = problem.format;
  const GemmShape& shape = problem.shape;
  const double bytes_per_us = 1000 * Real(target.memory_gb_per_s);
  Gemms gemms;
  for (const auto [n, k, is_down] : LaunchesOf(target.kernel, problem)) {
    const auto is_unaligned = [&, k = k](const Operand& operand,
                                         int64_t other_size) {
      return IsTriton(target.kernel) &&
             !Divides(kVectorElements,
                      operand.major == Major::kK ? k : other_size);
    };
    const double row_bytes = Real(k) * Bytes(format.a.type);
    const double weight_bytes = Real(n * k) * Bytes(format.b.type);
    // A token's experts share its row of A in the up GEMM, but not in the down.
    const double input_bytes =
        (is_down ? routing.rows() : Real(shape.m * shape.batch)) * row_bytes +
        routing.weights() * weight_bytes;
    const double outputs = routing.rows() * Real(n);
    const double output_bytes = outputs * Bytes(format.out_type);
    gemms.push_back(
        {.n = Real(n),
         .k = Real(k),
         .unaligned = {is_unaligned(format.a, shape.m),
                       is_unaligned(format.b, n)},
         .least_tiles = target.kernel == Kernel::kTensileStreamK ? 0.0 : 1.0,
         .cu_count = Real(target.cu_count),
         .core_mhz = Real(target.core_mhz),
         .us_per_byte = 1 / bytes_per_us,
         .a_bytes = routing.rows() * row_bytes,
         .weight_bytes = weight_bytes,
         .input_bytes = input_bytes,
         .outputs = outputs,
         .unique_us = (input_bytes + output_bytes) / bytes_per_us,
         .added_bytes =
             target.kernel == Kernel::kAiterMoeDown ? output_bytes : 0});
  }
  return gemms;
}

}  // namespace tileplan::calibrated
