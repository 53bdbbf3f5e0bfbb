#include "server/gemm/calibrated/calibration.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/error.h"
#include "server/hardware/profiles.h"

namespace tileplan::calibrated {
namespace {

absl::string_view KindOf(Kernel kernel, const GemmFormat& format) {
  switch (kernel) {
    case Kernel::kTriton:
      if (Bits(format.a.type) != Bits(format.b.type)) return "triton_w8a16";
      return IsScaled(format) ? "triton_blockscale" : "triton";
    case Kernel::kAiter:
      return IsScaled(format) ? "aiter_blockscale" : "aiter";
    case Kernel::kAiterMoeUp:
    case Kernel::kAiterMoeDown:
      return "aiter_moe";
    case Kernel::kTensileStreamK:
      return "tensile_streamk";
    default:
      return KernelName(kernel);
  }
}

}  // namespace

Lineage::Lineage(Arch arch, Kernel kernel, const GemmFormat& format) {
  const absl::string_view kind = KindOf(kernel, format);
  vendor = absl::StrCat(InfoOf(arch).is_nvidia ? "nvidia/" : "amd/",
                        kind.substr(0, kind.find('_')));
  own = absl::StrCat(InfoOf(arch).name, "/", kind);
}

const ConstantSets::value_type& FindConstants(const ConstantSets& sets,
                                              const Lineage& lineage) {
  auto found = sets.find(lineage.own);
  if (found == sets.end()) found = sets.find(lineage.vendor);
  return found == sets.end() ? *sets.find(kSharedSet) : *found;
}

absl::StatusOr<Board> Board::Named(absl::string_view name, Arch arch,
                                   int64_t cu_count) {
  if (!kernels::HasOwnCore(arch)) {
    return InvalidField(
        "arch", absl::StrCat("is ", InfoOf(arch).name,
                             ", which the calibrated model does not know"));
  }
  TILEPLAN_RETURN_IF_ERROR(CheckInRange("cu_count", cu_count, 0, kMaxCuCount));
  const Device* profile = BoardNamed(name, arch);
  return Board{profile, cu_count == 0 ? profile->figures.cu_count : cu_count};
}

Selection Board::Select(Kernel kernel) const {
  Selection selection = {
      .device = *profile, .cu_limit = cu_count, .kernel = kernel};
  // A partition has its share of the bandwidth.
  DeviceFigures& figures = selection.device.figures;
  if (cu_count < figures.cu_count)
    figures.memory_gb_per_s = std::max<int64_t>(
        1, figures.memory_gb_per_s * cu_count / figures.cu_count);
  figures.cu_count = cu_count;
  figures.xcd_count = std::min(figures.xcd_count, cu_count);
  return selection;
}

Calibration Merged(Calibration built_in, Calibration user) {
  for (const auto& [name, set] : user.constants) built_in.constants[name] = set;
  built_in.timed = std::move(user.timed);
  return built_in;
}

}  // namespace tileplan::calibrated
