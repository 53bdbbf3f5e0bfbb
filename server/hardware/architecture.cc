#include "server/hardware/architecture.h"

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/enum_values.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

using enum Arch;

constexpr ArchInfo Rdna3(Arch arch, absl::string_view name) {
  return {arch, name, {512, 512}, /*is_rdna=*/true};
}

constexpr ArchInfo Nvidia(Arch arch, absl::string_view name, int generation,
                          MatrixRates rates) {
  return {.arch = arch,
          .name = name,
          .usual_rates = rates,
          .has_fp8 = arch >= kSm89,
          .is_nvidia = true,
          .generation = generation};
}

// The rates are from AMD's ISA guides and NVIDIA's architecture white papers,
// and for Blackwell from OpenXLA's descriptions of the boards. sm103's last is
// from the B300's 14 PFLOP/s.
constexpr ArchInfo kArchitectures[] = {
    {kGfx90a, "gfx90a", {1024, 1024}},
    {.arch = kGfx942,
     .name = "gfx942",
     .usual_rates = {2048, 4096},
     .has_many_dies = true,
     .has_fp8 = true,
     .fp8_is_fnuz = true},
    {.arch = kGfx950,
     .name = "gfx950",
     .usual_rates = {4096, 8192, 16384},
     .has_many_dies = true,
     .has_fp8 = true},
    Rdna3(kGfx1100, "gfx1100"),
    Rdna3(kGfx1150, "gfx1150"),
    Rdna3(kGfx1151, "gfx1151"),
    Rdna3(kGfx1152, "gfx1152"),
    Rdna3(kGfx1153, "gfx1153"),
    {.arch = kGfx1201,
     .name = "gfx1201",
     .usual_rates = {1024, 2048},
     .is_rdna = true,
     .has_fp8 = true},
    Nvidia(kSm80, "sm80", 8, {2048, 4096}),
    Nvidia(kSm86, "sm86", 8, {1024, 2048}),
    Nvidia(kSm89, "sm89", 8, {1024, 2048}),
    Nvidia(kSm90, "sm90", 9, {4096, 8192}),
    Nvidia(kSm100, "sm100", 10, {8192, 16384, 32768}),
    Nvidia(kSm103, "sm103", 10, {8192, 16384, 49152}),
    Nvidia(kSm120, "sm120", 12, {1024, 2048, 4096}),
};
static_assert(HasRowForEach(kArchitectures, &ArchInfo::arch));

}  // namespace

const ArchInfo& InfoOf(Arch arch) {
  return kArchitectures[static_cast<int>(arch)];
}

absl::StatusOr<Arch> ParseArch(absl::string_view name) {
  const absl::string_view bare = name.substr(0, name.find(':'));
  std::vector<absl::string_view> known;
  for (const ArchInfo& info : kArchitectures) {
    if (absl::EqualsIgnoreCase(info.name, bare)) return info.arch;
    known.push_back(info.name);
  }
  return InvalidField("", absl::StrCat("is ", Quoted(name), "; tileplan knows ",
                                       absl::StrJoin(known, ", ")));
}

}  // namespace tileplan
