#include "server/rpc/convert/kernel_convert.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "server/rpc/convert/device_convert.h"
#include "server/rpc/convert/enums.h"
#include "server/rpc/limits.h"

namespace tileplan {
namespace {

constexpr int64_t kMaxRejectionMessageBytes = 160;

constexpr std::pair<GridStrategy, v1::GridStrategy> kStrategies[] = {
    {GridStrategy::kKSplitAware, v1::GRID_STRATEGY_K_SPLIT_AWARE},
    {GridStrategy::kDataParallel, v1::GRID_STRATEGY_DATA_PARALLEL},
    {GridStrategy::kNumberOfCus, v1::GRID_STRATEGY_NUMBER_OF_CUS},
    {GridStrategy::kMinResources, v1::GRID_STRATEGY_MIN_RESOURCES},
    {GridStrategy::kEnergyAware, v1::GRID_STRATEGY_ENERGY_AWARE},
    {GridStrategy::kReductionCostAware, v1::GRID_STRATEGY_REDUCTION_COST_AWARE},
    {GridStrategy::kAnalytical, v1::GRID_STRATEGY_ANALYTICAL},
};

constexpr std::pair<Resource, v1::Resource> kResources[] = {
    {Resource::kCompute, v1::RESOURCE_COMPUTE},
    {Resource::kL2, v1::RESOURCE_L2},
    {Resource::kMall, v1::RESOURCE_MALL},
    {Resource::kDram, v1::RESOURCE_DRAM},
    {Resource::kLds, v1::RESOURCE_LDS},
    {Resource::kLatency, v1::RESOURCE_LATENCY},
    {Resource::kLaunch, v1::RESOURCE_LAUNCH},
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

constexpr std::pair<std::optional<ModelName>, v1::CostModel> kModels[] = {
    {std::nullopt, v1::COST_MODEL_UNSPECIFIED},
    {ModelName::kOrigami, v1::COST_MODEL_ORIGAMI},
    {ModelName::kCalibrated, v1::COST_MODEL_CALIBRATED},
};

constexpr std::pair<Evidence, v1::Evidence> kEvidence[] = {
    {Evidence::kVendorFit, v1::EVIDENCE_VENDOR_FIT},
    {Evidence::kTimedSweeps, v1::EVIDENCE_TIMED_SWEEPS},
    {Evidence::kTunedWinners, v1::EVIDENCE_TUNED_WINNERS},
    {Evidence::kOtherArchitecture, v1::EVIDENCE_OTHER_ARCHITECTURE},
    {Evidence::kUserTimings, v1::EVIDENCE_USER_TIMINGS},
};

Major FromProto(v1::Major major) {
  static constexpr std::pair<Major, v1::Major> kMajors[] = {
      {Major::kK, v1::MAJOR_K}, {Major::kMn, v1::MAJOR_MN}};
  return EnumFromProto<kMajors>(major);
}

Mnk FromProto(const v1::Mnk& sides) {
  return {sides.m(), sides.n(), sides.k()};
}

// Sides come from 32-bit fields, and a mapping's values are at most a tile
// count.
int32_t Narrow(int64_t value) { return static_cast<int32_t>(value); }

void ToProto(const Mnk& sides, v1::Mnk& out) {
  out.set_m(Narrow(sides.m));
  out.set_n(Narrow(sides.n));
  out.set_k(Narrow(sides.k));
}

void ToProto(const std::vector<Term>& terms,
             google::protobuf::RepeatedPtrField<v1::Term>& out) {
  for (const Term& term : terms) {
    v1::Term& added = *out.Add();
    added.set_name(term.name);
    added.set_value(term.value);
  }
}

void ToProto(const Choice& choice, v1::Choice& out) {
  ToProto(choice.config, *out.mutable_config());
  out.set_predicted_us(choice.predicted_us);
  out.set_predicted_cycles(choice.predicted_cycles);
  if (choice.measured_us) out.set_measured_us(*choice.measured_us);
  if (choice.schedule) ToProto(*choice.schedule, *out.mutable_schedule());
  if (!choice.explanation) return;
  v1::Explanation& explanation = *out.mutable_explanation();
  explanation.set_limiting_resource(
      EnumToProto<kResources>(choice.explanation->limiting_resource));
  ToProto(choice.explanation->breakdown, *explanation.mutable_breakdown());
  ToProto(choice.explanation->terms, *explanation.mutable_terms());
}

absl::StatusOr<DataType> ParseTypeOr(const std::string& name, DataType unset) {
  return name.empty() ? unset : ParseDataType(name);
}

absl::StatusOr<CandidateSet> ParseCandidates(const v1::Selection& selection) {
  std::vector<KernelConfig> configs(selection.candidates_size());
  for (int i = 0; i < selection.candidates_size(); ++i) {
    TILEPLAN_ASSIGN_WITHIN(Indexed("candidates", i), configs[i],
                           ParseConfig(selection.candidates(i)));
  }
  return CandidateSet(std::move(configs));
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

absl::StatusOr<Selection> ParseSelection(const Call& call,
                                         const v1::Selection& selection) {
  Selection parsed = {.kernel = EnumFromProto<kKernels>(selection.kernel()),
                      .model = EnumFromProto<kModels>(selection.cost_model())};
  TILEPLAN_ASSIGN_WITHIN("device", parsed.device,
                         ResolveDevice(call, selection.device()));
  TILEPLAN_ASSIGN_OR_RETURN(parsed.cu_limit,
                            ParseCuLimit(selection, parsed.device));
  TILEPLAN_RETURN_IF_ERROR(CheckCount("candidates", selection.candidates_size(),
                                      call.limits.max_candidates));
  if (!selection.candidates().empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(parsed.candidates, ParseCandidates(selection));
  }
  TILEPLAN_ASSIGN_WITHIN("triton_version", parsed.triton_version,
                         ParseTritonVersion(selection.triton_version()));
  return parsed;
}

absl::StatusOr<RankOptions> ParseRankOptions(int32_t top_k, bool explain) {
  const RankOptions options = {top_k == 0 ? 1 : top_k, explain};
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("top_k", options.top_k, 1));
  return options;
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

v1::Kernel ToProto(std::optional<Kernel> kernel) {
  return EnumToProto<kKernels>(kernel);
}
v1::CostModel ToProto(ModelName model) {
  return EnumToProto<kModels>(std::optional(model));
}
v1::Evidence ToProto(Evidence evidence) {
  return EnumToProto<kEvidence>(evidence);
}

void ToProto(const Schedule& schedule, v1::Schedule& out) {
  out.set_grid_size(schedule.grid_size);
  out.set_parallel_reduction(schedule.parallel_reduction);
  out.set_wgm(Narrow(schedule.mapping.wgm));
  out.set_wgmxcc(Narrow(schedule.mapping.wgmxcc));
  out.set_wgmxccchunk(Narrow(schedule.mapping.wgmxccchunk));
  out.set_stagger_axis(Narrow(schedule.stagger.axis));
  out.set_stagger_count(Narrow(schedule.stagger.count));
  out.set_stagger_shift(Narrow(schedule.stagger.shift));
}

void ToProto(const Ranking& ranking, bool with_indices, v1::Ranking& out) {
  SetBasis(ranking.basis, out);
  if (ranking.engine_default)
    ToProto(*ranking.engine_default, *out.mutable_engine_default());
  out.set_instruction_dtype(
      std::string(DataTypeName(ranking.instruction_type)));
  for (const Choice& choice : ranking.choices) {
    v1::Choice& added = *out.add_choices();
    ToProto(choice, added);
    if (with_indices) added.set_candidate_index(choice.candidate_index);
  }
  for (const Rejection& rejection : ranking.rejections) {
    v1::Rejection& added = *out.add_rejections();
    if (with_indices) added.set_candidate_index(rejection.candidate_index);
    ToProto(rejection.config.tile, *added.mutable_tile());
    added.set_num_warps(rejection.config.num_warps);
    added.set_num_stages(rejection.config.num_stages);
    added.set_reason(std::string(rejection.reason));
    added.set_message(rejection.message.substr(0, kMaxRejectionMessageBytes));
    if (rejection.predicted_cycles) {
      added.set_predicted_cycles(*rejection.predicted_cycles);
    }
  }
}

int64_t MaxRankingBytes(int64_t candidates, const RankOptions& options) {
  // With every field at its longest encoding.
  constexpr int64_t kRankingBytes = 160;
  constexpr int64_t kChoiceBytes = 200;
  constexpr int64_t kExplanationBytes = 1024;
  constexpr int64_t kRejectionBytes = 84 + kMaxRejectionMessageBytes;

  const int64_t choices = std::min(options.top_k, candidates);
  int64_t bytes = kRankingBytes + choices * kChoiceBytes;
  if (options.explain) {
    bytes +=
        choices * kExplanationBytes + (candidates - choices) * kRejectionBytes;
  }
  return std::max(bytes, kMaxItemErrorBytes);
}

}  // namespace tileplan
