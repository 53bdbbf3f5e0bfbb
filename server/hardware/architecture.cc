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

constexpr ArchInfo kArchitectures[] = {
    {kGfx90a, "gfx90a"},
    {.arch = kGfx942,
     .name = "gfx942",
     .has_many_dies = true,
     .has_fp8 = true,
     .fp8_is_fnuz = true},
    {.arch = kGfx950, .name = "gfx950", .has_many_dies = true, .has_fp8 = true},
    {.arch = kGfx1100, .name = "gfx1100", .is_rdna = true},
    {.arch = kGfx1150, .name = "gfx1150", .is_rdna = true},
    {.arch = kGfx1151, .name = "gfx1151", .is_rdna = true},
    {.arch = kGfx1152, .name = "gfx1152", .is_rdna = true},
    {.arch = kGfx1153, .name = "gfx1153", .is_rdna = true},
    {.arch = kGfx1201, .name = "gfx1201", .is_rdna = true, .has_fp8 = true},
    {.arch = kSm80, .name = "sm80", .is_nvidia = true},
    {.arch = kSm90, .name = "sm90", .has_fp8 = true, .is_nvidia = true},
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
