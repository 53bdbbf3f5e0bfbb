#include "server/rpc/convert/problem_convert.h"

#include <utility>

#include "server/base/error.h"
#include "server/rpc/convert/enums.h"

namespace tileplan {
namespace {

constexpr std::pair<GridStrategy, v1::GridStrategy> kStrategies[] = {
    {GridStrategy::kKSplitAware, v1::GRID_STRATEGY_K_SPLIT_AWARE},
    {GridStrategy::kDataParallel, v1::GRID_STRATEGY_DATA_PARALLEL},
    {GridStrategy::kNumberOfCus, v1::GRID_STRATEGY_NUMBER_OF_CUS},
    {GridStrategy::kMinResources, v1::GRID_STRATEGY_MIN_RESOURCES},
    {GridStrategy::kEnergyAware, v1::GRID_STRATEGY_ENERGY_AWARE},
    {GridStrategy::kReductionCostAware, v1::GRID_STRATEGY_REDUCTION_COST_AWARE},
    {GridStrategy::kAnalytical, v1::GRID_STRATEGY_ANALYTICAL},
};

constexpr std::pair<std::optional<Kernel>, v1::Kernel> kKernels[] = {
    {std::nullopt, v1::KERNEL_UNSPECIFIED},
    {Kernel::kTriton, v1::KERNEL_TRITON},
    {Kernel::kTritonMoe, v1::KERNEL_TRITON_MOE},
    {Kernel::kAiter, v1::KERNEL_AITER},
    {Kernel::kAiterMoeUp, v1::KERNEL_AITER_MOE_UP},
    {Kernel::kAiterMoeDown, v1::KERNEL_AITER_MOE_DOWN},
    {Kernel::kTensile, v1::KERNEL_TENSILE},
    {Kernel::kTensileStreamK, v1::KERNEL_TENSILE_STREAM_K},
};

Major FromProto(v1::Major major) {
  static constexpr std::pair<Major, v1::Major> kMajors[] = {
      {Major::kK, v1::MAJOR_K}, {Major::kMn, v1::MAJOR_MN}};
  return EnumFromProto<kMajors>(major);
}

Mnk FromProto(const v1::Mnk& sides) {
  return {sides.m(), sides.n(), sides.k()};
}

absl::StatusOr<DataType> ParseTypeOr(const std::string& name, DataType unset) {
  return name.empty() ? unset : ParseDataType(name);
}

}  // namespace

absl::StatusOr<Problem> ParseProblem(const v1::Problem& problem) {
  GemmFormat format = {.a = {.major = FromProto(problem.a_major()),
                             .mx_block = problem.a_mx_block()},
                       .b = {.major = FromProto(problem.b_major()),
                             .mx_block = problem.b_mx_block()},
                       .scale_block_n = problem.scale_block_n(),
                       .scale_block_k = problem.scale_block_k()};
  TILEPLAN_ASSIGN_WITHIN("a_dtype", format.a.type,
                         ParseDataType(problem.a_dtype()));
  TILEPLAN_ASSIGN_WITHIN("b_dtype", format.b.type,
                         ParseTypeOr(problem.b_dtype(), format.a.type));
  TILEPLAN_ASSIGN_WITHIN(
      "out_dtype", format.out_type,
      ParseTypeOr(problem.out_dtype(), DefaultOutType(format.a.type)));
  if (!problem.instruction_dtype().empty()) {
    TILEPLAN_ASSIGN_WITHIN("instruction_dtype", format.instruction_type,
                           ParseDataType(problem.instruction_dtype()));
  }
  const Problem parsed = {{problem.m(), problem.n(), problem.k(),
                           problem.has_batch() ? problem.batch() : 1},
                          format,
                          {problem.expert_count(), problem.experts_per_token(),
                           problem.local_expert_count(), problem.ungated()}};
  TILEPLAN_RETURN_IF_ERROR(CheckProblem(parsed));
  return parsed;
}

absl::StatusOr<KernelConfig> ParseConfig(const v1::KernelConfig& config) {
  KernelConfig parsed = {
      .tile = FromProto(config.tile()),
      .hand_tuned = config.hand_tuned(),
      .grid_strategy = EnumFromProto<kStrategies>(config.grid_strategy()),
      .partial_sum_bytes = config.partial_sum_bytes(),
      .workspace_bytes = config.workspace_bytes(),
      .num_warps = config.num_warps(),
      .num_stages = config.num_stages(),
      .split_k = config.split_k(),
      .group_size_m = config.group_size_m(),
      .kpack = config.kpack()};
  if (config.has_waves_per_eu()) parsed.waves_per_eu = config.waves_per_eu();
  if (config.has_matrix_instr_nonkdim())
    parsed.matrix_instr_nonkdim = config.matrix_instr_nonkdim();
  if (config.has_instruction())
    parsed.instruction = FromProto(config.instruction());
  if (config.has_occupancy()) parsed.occupancy = config.occupancy();
  if (config.has_a_cache_hint()) parsed.a_cache_hint = config.a_cache_hint();
  if (config.has_b_cache_hint()) parsed.b_cache_hint = config.b_cache_hint();
  TILEPLAN_RETURN_IF_ERROR(CheckConfig(parsed));
  return parsed;
}

// Sides come from 32-bit fields.
void ToProto(const Mnk& sides, v1::Mnk& out) {
  out.set_m(static_cast<int32_t>(sides.m));
  out.set_n(static_cast<int32_t>(sides.n));
  out.set_k(static_cast<int32_t>(sides.k));
}

void ToProto(const KernelConfig& config, v1::KernelConfig& out) {
  ToProto(config.tile, *out.mutable_tile());
  if (config.instruction)
    ToProto(*config.instruction, *out.mutable_instruction());
  out.set_occupancy(config.occupancy);
  if (config.a_cache_hint) out.set_a_cache_hint(*config.a_cache_hint);
  if (config.b_cache_hint) out.set_b_cache_hint(*config.b_cache_hint);
  out.set_hand_tuned(config.hand_tuned);
  out.set_grid_strategy(EnumToProto<kStrategies>(config.grid_strategy));
  out.set_partial_sum_bytes(config.partial_sum_bytes);
  out.set_workspace_bytes(config.workspace_bytes);
  out.set_num_warps(config.num_warps);
  out.set_num_stages(config.num_stages);
  out.set_split_k(config.split_k);
  out.set_group_size_m(config.group_size_m);
  out.set_kpack(config.kpack);
  if (config.waves_per_eu) out.set_waves_per_eu(*config.waves_per_eu);
  if (config.matrix_instr_nonkdim)
    out.set_matrix_instr_nonkdim(*config.matrix_instr_nonkdim);
}

std::optional<GridStrategy> FromProto(v1::GridStrategy strategy) {
  if (strategy == v1::GRID_STRATEGY_UNSPECIFIED) return std::nullopt;
  return EnumFromProto<kStrategies>(strategy);
}

v1::Kernel ToProto(std::optional<Kernel> kernel) {
  return EnumToProto<kKernels>(kernel);
}

std::optional<Kernel> FromProto(v1::Kernel kernel) {
  return EnumFromProto<kKernels>(kernel);
}

}  // namespace tileplan
