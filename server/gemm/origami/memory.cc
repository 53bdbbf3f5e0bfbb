#include "server/gemm/origami/memory.h"

#include <bit>

#include "server/base/arithmetic.h"

namespace tileplan::origami {
namespace {

constexpr int64_t kLineBits = 1024;

// The fewest elements that end on a line's edge: 512 for a 6-bit type. This is
// kLineBits / gcd(bits, kLineBits), as kLineBits is a power of two.
int64_t LineElements(DataType type) {
  return kLineBits >> std::countr_zero(static_cast<unsigned>(Bits(type)));
}

// Memory is read in whole lines, so a short contiguous run wastes bandwidth.
double RunsBytes(DataType type, int64_t run_length, int64_t run_count) {
  const int64_t line = LineElements(type);
  return Bytes(type) * Real(CeilDiv(run_length, line) * line) * Real(run_count);
}

double OperandBytes(const Operand& operand, int64_t side, int64_t depth) {
  const double data_bytes = operand.major == Major::kK
                                ? RunsBytes(operand.type, depth, side)
                                : RunsBytes(operand.type, side, depth);
  const bool loads_scales = operand.mx_block > 0 && Bits(operand.type) < 8;
  return data_bytes +
         (loads_scales ? Real(CeilDiv(side * depth, operand.mx_block)) : 0);
}

}  // namespace

bool FillsWholeLines(DataType type, int64_t count) {
  return (count & (LineElements(type) - 1)) == 0;
}

double LoadStepBytes(const GemmFormat& format, const Mnk& tile) {
  return OperandBytes(format.a, tile.m, tile.k) +
         OperandBytes(format.b, tile.n, tile.k);
}

double StoreBytes(const GemmFormat& format, const Mnk& tile) {
  return RunsBytes(format.out_type, tile.m, tile.n);
}

double L2StepCycles(const Machine& machine, double load_step_bytes) {
  return load_step_bytes * Real(machine.cu_count) / machine.l2_bytes_per_cycle;
}

double BandwidthShare(const Machine& machine, int64_t active_cus) {
  return std::min(1.0, Real(active_cus) * machine.bandwidth_share_per_cu);
}

MemoryCycles EstimateMemory(const Machine& machine, const Tile& tile,
                            const Tiling& tiling, const Launch& launch,
                            const CacheReuse& reuse, int64_t batch) {
  const double active_cus = Real(launch.active_cus);
  const double share = BandwidthShare(machine, launch.active_cus);
  // However well the caches work, each product in flight reads its block once.
  const double products_in_flight =
      std::clamp(active_cus / Real(tiling.per_batch), 1.0, Real(batch));
  const double least_bytes = reuse.mall_block_bytes * products_in_flight;
  // Without a MALL, upstream lets L2's misses vanish. Parity keeps that.
  const double l2_miss_bytes =
      machine.has_mall
          ? (1 - reuse.l2_hit_rate) * tile.load_step_bytes * active_cus
          : 0;
  const double mall_miss_bytes = (1 - reuse.mall_hit_rate) * l2_miss_bytes;
  return {
      .l2 = tile.l2_step_cycles,
      .mall = std::max(l2_miss_bytes, least_bytes) /
              (machine.mall_bytes_per_cycle * share),
      .dram = std::max(mall_miss_bytes, least_bytes) /
                  (machine.dram_bytes_per_cycle * share) +
              kDramLatencyCycles,
  };
}

}  // namespace tileplan::origami
