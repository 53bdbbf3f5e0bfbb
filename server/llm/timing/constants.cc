#include "server/llm/timing/constants.h"

#include <algorithm>

#include "nlohmann/json.hpp"

namespace tileplan::llm {
namespace {

constexpr char kConstantsJson[] =
#include "serving_constants.inc"
    ;

// Each name has a list, in the order of kMeasuredArchs.
ServingConstantSets ReadBuiltInConstants() {
  const auto json = nlohmann::json::parse(kConstantsJson);
  ServingConstantSets sets;
  for (const auto& [name, member] : kServingConstants) {
    for (size_t i = 0; i < sets.size(); ++i)
      sets[i].*member = json.at(name).at(i).get<double>();
  }
  return sets;
}

}  // namespace

size_t NearestMeasured(Arch arch) {
  const int generation = InfoOf(arch).generation;
  const Arch nearest = generation == 10        ? Arch::kSm100
                       : generation > 0        ? Arch::kSm90
                       : arch == Arch::kGfx950 ? arch
                                               : Arch::kGfx942;
  return std::ranges::find(kMeasuredArchs, nearest) - kMeasuredArchs.begin();
}

const ServingConstants& BuiltInConstants(Arch arch) {
  static const ServingConstantSets kSets = ReadBuiltInConstants();
  return kSets[NearestMeasured(arch)];
}

}  // namespace tileplan::llm
