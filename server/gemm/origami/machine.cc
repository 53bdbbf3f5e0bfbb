#include "server/gemm/origami/machine.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan::origami {
namespace {

// Fitted rates are roughly in TB/s.
struct ArchConstants {
  Arch arch;
  double l2_rate;
  double mall_rate;
  double dram_rate;
  int64_t matrix_units_per_cu;
  double bandwidth_share_per_cu;
};

// So fast that the missing level is never the slowest.
constexpr double kNoMall = 1000;

using enum Arch;
// clang-format off
constexpr ArchConstants kConstants[] = {
    //         L2     MALL     DRAM   units  share
    {kGfx90a,  5.5,   1.2,     1.2,   4,     0.03},
    {kGfx942,  17,    6,       4,     4,     0.015},
    {kGfx950,  17,    7,       6,     4,     0.008},
    {kGfx1100, 7.12,  3.48,    0.732, 2,     0.11},
    {kGfx1150, 1.497, kNoMall, 0.077, 16,    0.18},
    {kGfx1151, 2.47,  0.93,    0.215, 2,     0.22},
    {kGfx1152, 0.849, kNoMall, 0.096, 4,     0.13},
    {kGfx1153, 0.24,  kNoMall, 0.066, 2,     0.19},
    {kGfx1201, 5.74,  2.41,    0.464, 2,     0.17},
};
// clang-format on

// Both fitted.
constexpr double kMallRateScale = 1.2187512187512188;
constexpr double kMallClockOverMemoryClock = 1.5;

double BytesPerCycle(double tb_per_s, double mhz) {
  return 1e6 * tb_per_s / mhz;
}

}  // namespace

absl::Status CheckModelled(const Device& device) {
  if (!InfoOf(device.arch).is_nvidia) return absl::OkStatus();
  return InvalidField(
      "device",
      absl::StrCat("is an ", InfoOf(device.arch).name,
                   ", and Origami models only AMD's GPUs; name a kernel, such "
                   "as triton, and leave the cost model unset"));
}

Machine MakeMachine(const Device& device, int64_t cu_limit) {
  const ArchConstants& fitted =
      *std::ranges::find(kConstants, device.arch, &ArchConstants::arch);
  const DeviceFigures& figures = device.figures;
  const int64_t cus_per_die = figures.cu_count / figures.xcd_count;
  const double memory_mhz = Real(figures.memory_mhz);
  return {
      .arch = device.arch,
      .cu_count = figures.cu_count,
      .cu_limit = cu_limit,
      .die_count = figures.xcd_count,
      .cus_per_die = cus_per_die,
      .group_width = std::lround(std::ceil(std::sqrt(Real(cus_per_die)))),
      .matrix_units_per_cu = fitted.matrix_units_per_cu,
      .lds_bytes = figures.lds_bytes,
      .l2_bytes = figures.l2_bytes,
      .core_mhz = figures.core_mhz,
      .has_mall = fitted.mall_rate != kNoMall,
      .l2_bytes_per_cycle =
          BytesPerCycle(fitted.l2_rate, Real(figures.core_mhz)),
      .mall_bytes_per_cycle =
          BytesPerCycle(kMallRateScale * fitted.mall_rate,
                        kMallClockOverMemoryClock * memory_mhz),
      .dram_bytes_per_cycle = BytesPerCycle(fitted.dram_rate, memory_mhz),
      .bandwidth_share_per_cu = fitted.bandwidth_share_per_cu,
  };
}

}  // namespace tileplan::origami
