#include "server/gemm/config.h"

#include "absl/strings/str_cat.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

absl::Status CheckSides(const Mnk& sides) {
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("m", sides.m, 1));
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("n", sides.n, 1));
  return CheckAtLeast("k", sides.k, 1);
}

}  // namespace

std::string ToString(const Mnk& sides) {
  return absl::StrCat(sides.m, "x", sides.n, "x", sides.k);
}

absl::Status CheckConfig(const KernelConfig& config) {
  TILEPLAN_RETURN_IF_ERROR(Within("tile", CheckSides(config.tile)));
  if (config.instruction) {
    TILEPLAN_RETURN_IF_ERROR(
        Within("instruction", CheckSides(*config.instruction)));
  }
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("occupancy", config.occupancy, 0));
  TILEPLAN_RETURN_IF_ERROR(
      CheckAtLeast("a_cache_hint", config.a_cache_hint.value_or(0), 0));
  TILEPLAN_RETURN_IF_ERROR(
      CheckAtLeast("b_cache_hint", config.b_cache_hint.value_or(0), 0));
  TILEPLAN_RETURN_IF_ERROR(
      CheckAtLeast("partial_sum_bytes", config.partial_sum_bytes, 0));
  for (const auto& [field, value] :
       {std::pair("num_warps", config.num_warps),
        {"num_stages", config.num_stages},
        {"split_k", config.split_k},
        {"group_size_m", config.group_size_m},
        {"kpack", config.kpack},
        {"waves_per_eu", config.waves_per_eu.value_or(0)},
        {"matrix_instr_nonkdim", config.matrix_instr_nonkdim.value_or(0)}}) {
    TILEPLAN_RETURN_IF_ERROR(CheckAtLeast(field, value, 0));
  }
  return CheckAtLeast("workspace_bytes", config.workspace_bytes, 0);
}

}  // namespace tileplan
