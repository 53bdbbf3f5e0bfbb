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

constexpr std::pair<Resource, v1::Resource> kResources[] = {
    {Resource::kCompute, v1::RESOURCE_COMPUTE},
    {Resource::kL2, v1::RESOURCE_L2},
    {Resource::kMall, v1::RESOURCE_MALL},
    {Resource::kDram, v1::RESOURCE_DRAM},
    {Resource::kLds, v1::RESOURCE_LDS},
    {Resource::kLatency, v1::RESOURCE_LATENCY},
    {Resource::kLaunch, v1::RESOURCE_LAUNCH},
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

// A mapping's values are at most a tile count.
int32_t Narrow(int64_t value) { return static_cast<int32_t>(value); }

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
  if (choice.predicted_speedup)
    out.set_predicted_speedup(*choice.predicted_speedup);
  out.set_is_engine_default(choice.is_engine_default);
  if (choice.schedule) ToProto(*choice.schedule, *out.mutable_schedule());
  if (!choice.explanation) return;
  v1::Explanation& explanation = *out.mutable_explanation();
  explanation.set_limiting_resource(
      EnumToProto<kResources>(choice.explanation->limiting_resource));
  ToProto(choice.explanation->breakdown, *explanation.mutable_breakdown());
  ToProto(choice.explanation->terms, *explanation.mutable_terms());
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

absl::StatusOr<Selection> ParseSelection(const Call& call,
                                         const v1::Selection& selection) {
  Selection parsed = {.kernel = FromProto(selection.kernel()),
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
  if (selection.baseline() == v1::BASELINE_SGLANG)
    parsed.baseline = Baseline::kSglang;
  return parsed;
}

absl::StatusOr<RankOptions> ParseRankOptions(int32_t top_k, bool explain) {
  const RankOptions options = {top_k == 0 ? 1 : top_k, explain};
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("top_k", options.top_k, 1));
  return options;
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
  constexpr int64_t kChoiceBytes = 212;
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
