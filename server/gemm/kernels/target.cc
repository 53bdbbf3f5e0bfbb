#include "server/gemm/kernels/target.h"

#include <algorithm>

namespace tileplan::kernels {
namespace {

// From AMD's ISA guides and NVIDIA's architecture white papers.
using enum Arch;
// clang-format off
constexpr Core kCores[] = {
    //         FLOP in a cycle at     register  lane   warp          full
    //         16, 8 and 4 bits       KiB       limit  limit  lanes  rows
    {kGfx942,  {2048, 4096, 4096},    512,      512,   32,    64,    16},
    {kGfx950,  {4096, 8192, 16384},   512,      512,   32,    64,    16},
    {kGfx1201, {1024, 2048, 2048},    384,      256,   32,    32,    16},
    {kSm90,    {4096, 8192, 8192},    256,      255,   64,    32,    64},
    {kSm80,    {2048, 4096, 4096},    256,      255,   64,    32,    16},
};
// clang-format on

const Core* CoreOf(Arch arch) {
  if (!HasOwnCore(arch)) arch = InfoOf(arch).is_rdna ? kGfx1201 : kGfx942;
  return std::ranges::find(kCores, arch, &Core::arch);
}

bool CopiesAsync(Arch arch, TritonVersion version) {
  return arch == kSm90 || (arch == kGfx950 && version >= TritonVersion{3, 8});
}

}  // namespace

bool HasOwnCore(Arch arch) {
  return std::ranges::count(kCores, arch, &Core::arch) > 0;
}

Target::Target(const Selection& selection)
    : kernel(*selection.kernel),
      arch(selection.device.arch),
      core(CoreOf(arch)),
      is_nvidia(InfoOf(arch).is_nvidia),
      cu_count(selection.cu_limit),
      lds_bytes(selection.device.figures.lds_bytes),
      core_mhz(selection.device.figures.core_mhz),
      memory_gb_per_s(selection.device.figures.memory_gb_per_s),
      copies_async(IsTriton(kernel) &&
                   CopiesAsync(arch, selection.triton_version)),
      tries_warps(kernel == Kernel::kTritonMoe && !is_nvidia &&
                  HasOwnCore(arch) && selection.model != ModelName::kOrigami) {}

}  // namespace tileplan::kernels
