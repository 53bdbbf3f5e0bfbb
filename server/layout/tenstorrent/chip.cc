#include "server/layout/tenstorrent/chip.h"

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/error.h"

namespace tileplan::tenstorrent {
namespace {

// From tt-metal's SoC descriptors and its tt_transformers models.
constexpr Chip kChips[] = {
    {"n150", {8, 8}, 12, 1024},
    {"n300", {8, 8}, 12, 1024},
    {"galaxy", {8, 9}, 12, 1024, /*is_blackhole=*/false, /*is_galaxy=*/true},
    {"p100", {11, 10}, 7, 512, /*is_blackhole=*/true},
    {"p150", {11, 10}, 8, 512, /*is_blackhole=*/true},
};

}  // namespace

absl::StatusOr<Chip> FindChip(absl::string_view name) {
  std::vector<absl::string_view> known;
  for (const Chip& chip : kChips) {
    if (absl::EqualsIgnoreCase(chip.name, name)) return chip;
    known.push_back(chip.name);
  }
  return FieldError(Reason::kUnknownDevice, "",
                    absl::StrCat("is ", Quoted(name), "; the chips are ",
                                 absl::StrJoin(known, ", ")));
}

}  // namespace tileplan::tenstorrent
