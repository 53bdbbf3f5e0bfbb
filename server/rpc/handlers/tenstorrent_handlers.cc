#include <utility>

#include "server/base/error.h"
#include "server/layout/tenstorrent/matmul.h"
#include "server/rpc/convert/enums.h"
#include "server/rpc/handlers/handlers.h"
#include "tileplan/v1/tenstorrent.pb.h"

namespace tileplan {
namespace {

using tenstorrent::CoreGrid;
using tenstorrent::CoreRule;
using tenstorrent::MatmulKind;
using tenstorrent::MatmulPlan;
using tenstorrent::MatmulSpec;

constexpr std::pair<MatmulKind, v1::MatmulKind> kKinds[] = {
    {MatmulKind::kDramSharded, v1::MATMUL_KIND_DRAM_SHARDED},
    {MatmulKind::kMulticast2d, v1::MATMUL_KIND_MULTICAST_2D},
    {MatmulKind::kMulticast1d, v1::MATMUL_KIND_MULTICAST_1D},
};

constexpr std::pair<CoreRule, v1::CoreRule> kCoreRules[] = {
    {CoreRule::kByKAndN, v1::CORE_RULE_BY_K_AND_N},
    {CoreRule::kByK, v1::CORE_RULE_BY_K},
};

std::optional<CoreGrid> GridIf(bool present, const v1::CoreGrid& grid) {
  if (!present) return std::nullopt;
  return CoreGrid{grid.x(), grid.y()};
}

void ToProto(const CoreGrid& grid, v1::CoreGrid& out) {
  out.set_x(static_cast<int32_t>(grid.x));
  out.set_y(static_cast<int32_t>(grid.y));
}

absl::StatusOr<MatmulSpec> ParseSpec(
    const v1::PlanTenstorrentMatmulRequest& request) {
  MatmulSpec spec = {
      .kind = EnumFromProto<kKinds>(request.kind()),
      .m = request.m(),
      .k = request.k(),
      .n = request.n(),
      .device_grid = GridIf(request.has_device_grid(), request.device_grid()),
      .compute_grid =
          GridIf(request.has_compute_grid(), request.compute_grid()),
      .fp32_accumulation = request.fp32_accumulation(),
      .dram_sharded_weight = request.dram_sharded_weight()};
  TILEPLAN_ASSIGN_WITHIN("chip", spec.chip,
                         tenstorrent::FindChip(request.chip()));
  if (request.kind() == v1::MATMUL_KIND_UNSPECIFIED) {
    return InvalidField(
        "kind",
        "is unset; set it to DRAM_SHARDED, MULTICAST_2D or MULTICAST_1D");
  }
  if (request.core_rule() != v1::CORE_RULE_UNSPECIFIED) {
    spec.core_rule = EnumFromProto<kCoreRules>(request.core_rule());
  }
  if (request.has_core_count()) spec.core_count = request.core_count();
  if (request.has_prefill_rows()) spec.prefill_rows = request.prefill_rows();
  if (request.has_num_workers_per_dram_bank()) {
    spec.workers_per_dram_bank = request.num_workers_per_dram_bank();
  }
  return spec;
}

void ToProto(const MatmulSpec& spec, const MatmulPlan& plan,
             v1::ProgramConfig& out) {
  out.set_in0_block_w(plan.in0_block_w);
  out.set_per_core_m(plan.per_core_m);
  out.set_per_core_n(plan.per_core_n);
  if (spec.kind == MatmulKind::kDramSharded) {
    out.set_type("MatmulMultiCoreReuseMultiCastDRAMShardedProgramConfig");
    out.set_num_workers_per_dram_bank(
        static_cast<int32_t>(spec.workers_per_dram_bank));
    return;
  }
  ToProto(plan.grid, *out.mutable_compute_with_storage_grid_size());
  out.set_out_subblock_h(plan.out_subblock_h);
  out.set_out_subblock_w(plan.out_subblock_w);
  out.set_out_block_h(plan.per_core_m);
  out.set_out_block_w(plan.per_core_n);
  if (spec.kind == MatmulKind::kMulticast2d) {
    out.set_type("MatmulMultiCoreReuseMultiCastProgramConfig");
    out.set_fuse_batch(false);
    out.set_transpose_mcast(false);
  } else {
    out.set_type("MatmulMultiCoreReuseMultiCast1DProgramConfig");
    out.set_fuse_batch(true);
    out.set_mcast_in0(true);
  }
}

}  // namespace

absl::Status Handle(Call& /*call*/, const v1::PlanCoreRangeRequest& request,
                    v1::PlanCoreRangeResponse& response) {
  TILEPLAN_ASSIGN_OR_RETURN(
      const CoreGrid grid,
      tenstorrent::CoreRange(
          request.core_count(),
          GridIf(request.has_device_grid(), request.device_grid())));
  ToProto(grid, *response.mutable_grid());
  return absl::OkStatus();
}

absl::Status Handle(Call& /*call*/,
                    const v1::PlanTenstorrentMatmulRequest& request,
                    v1::PlanTenstorrentMatmulResponse& response) {
  TILEPLAN_ASSIGN_OR_RETURN(const MatmulSpec spec, ParseSpec(request));
  TILEPLAN_ASSIGN_OR_RETURN(const MatmulPlan plan,
                            tenstorrent::PlanMatmul(spec));
  ToProto(spec, plan, *response.mutable_program_config());
  ToProto(plan.grid, *response.mutable_grid());
  response.set_rows_per_pass(plan.rows_per_pass);
  if (plan.dram_weight) {
    v1::DramWeight& weight = *response.mutable_dram_weight();
    weight.set_bank_count(static_cast<int32_t>(plan.dram_weight->bank_count));
    weight.set_bank_width(plan.dram_weight->bank_width);
    weight.set_padded_n(plan.dram_weight->bank_count *
                        plan.dram_weight->bank_width);
  }
  response.add_unchecked("whether the buffers fit in each core's L1");
  return absl::OkStatus();
}

}  // namespace tileplan
