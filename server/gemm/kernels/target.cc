#include "server/gemm/kernels/target.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/hardware/profiles.h"

namespace tileplan::kernels {
namespace {

// From AMD's ISA guides and NVIDIA's architecture white papers.
using enum Arch;
// clang-format off
constexpr Core kCores[] = {
    //         register  lane   warp          full
    //         KiB       limit  limit  lanes  rows
    {kGfx942,  512,      512,   32,    64,    16},
    {kGfx950,  512,      512,   32,    64,    16},
    {kGfx1201, 384,      256,   32,    32,    16},
    {kSm80,    256,      255,   64,    32,    16},
    {kSm86,    256,      255,   48,    32,    16},
    {kSm89,    256,      255,   48,    32,    16},
    {kSm90,    256,      255,   64,    32,    64},
    {kSm100,   256,      255,   64,    32,    64},
    {kSm103,   256,      255,   64,    32,    64},
    {kSm120,   256,      255,   48,    32,    16},
};
// clang-format on

const Core* CoreOf(Arch arch) {
  if (!HasOwnCore(arch)) arch = InfoOf(arch).is_rdna ? kGfx1201 : kGfx942;
  return std::ranges::find(kCores, arch, &Core::arch);
}

bool CopiesAsync(Arch arch, TritonVersion version) {
  return arch == kSm90 || InfoOf(arch).generation == 10 ||
         (arch == kGfx950 && version >= TritonVersion{3, 8});
}

}  // namespace

bool HasOwnCore(Arch arch) {
  return std::ranges::count(kCores, arch, &Core::arch) > 0;
}

bool IsUncalibrated(Arch arch) {
  return InfoOf(arch).is_nvidia && arch != kSm80 && arch != kSm90;
}

std::string UncalibratedNote(Arch arch) {
  return absl::StrCat(
      "No sweep has calibrated a kernel on ", InfoOf(arch).name,
      ", so times and configs rest on constants from older NVIDIA GPUs.");
}

int64_t Target::FlopsPerCycle(const GemmFormat& format) const {
  // From the B300's 153 TOP/s, in NVIDIA's aisimulate 0.13.0.
  constexpr int64_t kSm103IntegerRate = 512;
  const int bits = std::max(Bits(format.a.type), Bits(format.b.type));
  if (bits >= 16) return rates.at_16_bits;
  if (arch == kSm103 && IsInteger(format.a.type)) return kSm103IntegerRate;
  return bits >= 8 || rates.at_4_bits == 0 ? rates.at_8_bits : rates.at_4_bits;
}

Target::Target(const Selection& selection)
    : kernel(*selection.kernel),
      arch(selection.device.arch),
      core(CoreOf(arch)),
      is_nvidia(InfoOf(arch).is_nvidia),
      cu_count(selection.cu_limit),
      lds_bytes(selection.device.figures.lds_bytes),
      core_mhz(MatrixMhz(selection.device)),
      memory_gb_per_s(selection.device.figures.memory_gb_per_s),
      rates(selection.device.rates),
      copies_async(IsTriton(kernel) &&
                   CopiesAsync(arch, selection.triton_version)),
      tries_warps(kernel == Kernel::kTritonMoe && !is_nvidia &&
                  HasOwnCore(arch) && selection.model != ModelName::kOrigami) {}

}  // namespace tileplan::kernels
