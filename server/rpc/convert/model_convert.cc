#include "server/rpc/convert/model_convert.h"

#include <algorithm>
#include <string>
#include <utility>

#include "server/rpc/convert/enums.h"
#include "server/rpc/convert/kernel_convert.h"
#include "server/rpc/convert/memory_convert.h"
#include "server/rpc/convert/serving_convert.h"

namespace tileplan {
namespace {

constexpr std::pair<llm::Padding::Kind, v1::PaddingKind> kPaddingKinds[] = {
    {llm::Padding::Kind::kVocabulary, v1::PADDING_KIND_VOCABULARY},
    {llm::Padding::Kind::kMxfp4Experts, v1::PADDING_KIND_MXFP4_EXPERTS},
    {llm::Padding::Kind::kAiterExperts, v1::PADDING_KIND_AITER_EXPERTS},
    {llm::Padding::Kind::kFlashInferExperts,
     v1::PADDING_KIND_FLASHINFER_EXPERTS},
    {llm::Padding::Kind::kOtherExperts, v1::PADDING_KIND_OTHER_EXPERTS},
    {llm::Padding::Kind::kRowStride, v1::PADDING_KIND_ROW_STRIDE},
};

constexpr std::pair<llm::Scaling, v1::Scaling> kScalings[] = {
    {llm::Scaling::kNone, v1::SCALING_UNSPECIFIED},
    {llm::Scaling::kTensor, v1::SCALING_TENSOR},
    {llm::Scaling::kChannel, v1::SCALING_CHANNEL},
    {llm::Scaling::kBlock, v1::SCALING_BLOCK},
    {llm::Scaling::kGroup, v1::SCALING_GROUP},
};

constexpr std::pair<llm::Split, v1::Split> kSplits[] = {
    {llm::Split::kWhole, v1::SPLIT_UNSPECIFIED},
    {llm::Split::kColumn, v1::SPLIT_N},
    {llm::Split::kRow, v1::SPLIT_K},
};

constexpr std::pair<llm::Backend, v1::GemmBackend> kBackends[] = {
    {llm::Backend::kTritonMoe, v1::GEMM_BACKEND_TRITON_MOE},
    {llm::Backend::kTritonMxfp4Moe, v1::GEMM_BACKEND_TRITON_MXFP4_MOE},
    {llm::Backend::kTritonBlockFp8, v1::GEMM_BACKEND_TRITON_BLOCK_FP8},
    {llm::Backend::kHipblaslt, v1::GEMM_BACKEND_BLAS},
    {llm::Backend::kCublas, v1::GEMM_BACKEND_BLAS},
    {llm::Backend::kAiter, v1::GEMM_BACKEND_AITER},
    {llm::Backend::kAiterMoe, v1::GEMM_BACKEND_AITER_MOE},
    {llm::Backend::kWeightOnly, v1::GEMM_BACKEND_WEIGHT_ONLY},
    {llm::Backend::kWeightOnlyMoe, v1::GEMM_BACKEND_WEIGHT_ONLY},
    {llm::Backend::kTritonInt8, v1::GEMM_BACKEND_TRITON_INT8},
    {llm::Backend::kCutlass, v1::GEMM_BACKEND_CUTLASS},
    {llm::Backend::kCutlassMoe, v1::GEMM_BACKEND_CUTLASS},
    {llm::Backend::kFlashInferMoe, v1::GEMM_BACKEND_FLASHINFER},
    {llm::Backend::kFlashInferMxfp4Moe, v1::GEMM_BACKEND_FLASHINFER},
    {llm::Backend::kDeepGemm, v1::GEMM_BACKEND_DEEP_GEMM},
    {llm::Backend::kDeepGemmMoe, v1::GEMM_BACKEND_DEEP_GEMM},
    {llm::Backend::kFlashInfer, v1::GEMM_BACKEND_FLASHINFER},
    {llm::Backend::kFlashInferMxMoe, v1::GEMM_BACKEND_FLASHINFER},
    {llm::Backend::kTritonMx, v1::GEMM_BACKEND_TRITON_MX},
    {llm::Backend::kTritonMxMoe, v1::GEMM_BACKEND_TRITON_MX},
    {llm::Backend::kEmulation, v1::GEMM_BACKEND_EMULATION},
};

constexpr std::pair<llm::Execution, v1::Execution> kExecutions[] = {
    {llm::Execution::kNative, v1::EXECUTION_NATIVE},
    {llm::Execution::kWeightOnly, v1::EXECUTION_WEIGHT_ONLY},
    {llm::Execution::kEmulated, v1::EXECUTION_EMULATED},
    {llm::Execution::kWidened, v1::EXECUTION_WIDENED},
};

constexpr std::pair<llm::Phase, v1::Phase> kPhases[] = {
    {llm::Phase::kBoth, v1::PHASE_UNSPECIFIED},
    {llm::Phase::kPrefill, v1::PHASE_PREFILL},
    {llm::Phase::kDecode, v1::PHASE_DECODE},
};

// For counts that the library has bounded.
int32_t Int32(int64_t count) { return static_cast<int32_t>(count); }

void Copy(const std::vector<std::string>& texts,
          google::protobuf::RepeatedPtrField<std::string>* out) {
  out->Assign(texts.begin(), texts.end());
}

void ToProto(const llm::Weight& weight, v1::Weight& out) {
  const llm::Format& format = weight.format;
  out.set_name(weight.name);
  out.set_n(weight.n);
  out.set_k(weight.k);
  out.set_expert_count(Int32(weight.expert_count));
  out.set_layer_count(Int32(weight.layer_count));
  out.set_stored_dtype(std::string(InfoOf(format.weight).name));
  if (IsRouted(weight.role) && format.scaling == llm::Scaling::kBlock) {
    out.set_scale_block(Int32(std::min(format.block_n, format.block_k)));
  }
  out.set_split(EnumToProto<kSplits>(weight.split));
  out.set_shard_count(Int32(weight.shard_count));
  out.set_bytes(weight.bytes);
  out.set_unpadded_n(weight.unpadded_n);
  out.set_unpadded_k(weight.unpadded_k);
  for (const llm::Padding& padding : weight.paddings) {
    v1::WeightPadding& added = *out.add_paddings();
    added.set_kind(EnumToProto<kPaddingKinds>(padding.kind));
    added.set_bytes(padding.bytes);
    added.set_description(padding.description);
  }
  out.set_scaling(EnumToProto<kScalings>(format.scaling));
  out.set_scale_block_n(Int32(format.block_n));
  out.set_scale_block_k(Int32(format.block_k));
  out.set_tied(weight.tied);
  out.set_activation_dtype(std::string(InfoOf(weight.asked_activation).name));
  out.set_execution(EnumToProto<kExecutions>(weight.execution));
}

// Sets what a model's GEMMs can have.
void ProblemToProto(const Problem& problem, v1::Problem& out) {
  const auto& [shape, format, experts] = problem;
  out.set_n(shape.n);
  out.set_k(shape.k);
  if (shape.batch > 1) out.set_batch(shape.batch);
  out.set_a_dtype(std::string(DataTypeName(format.a.type)));
  out.set_b_dtype(std::string(DataTypeName(format.b.type)));
  out.set_out_dtype(std::string(DataTypeName(format.out_type)));
  if (format.instruction_type) {
    out.set_instruction_dtype(
        std::string(DataTypeName(*format.instruction_type)));
  }
  out.set_a_mx_block(Int32(format.a.mx_block));
  out.set_b_mx_block(Int32(format.b.mx_block));
  out.set_scale_block_n(Int32(format.scale_block_n));
  out.set_scale_block_k(Int32(format.scale_block_k));
  out.set_expert_count(Int32(experts.count));
  out.set_experts_per_token(Int32(experts.per_token));
  out.set_local_expert_count(Int32(experts.local_count));
  out.set_ungated(experts.ungated);
}

void ToProto(const llm::PlannedGemm& planned, const llm::Deployment& deployment,
             v1::ModelGemm& out) {
  const llm::Gemm& gemm = planned.gemm;
  out.set_name(gemm.name);
  ProblemToProto(gemm.problem, *out.mutable_problem());
  out.set_layer_count(Int32(gemm.layer_count));
  out.set_phase(EnumToProto<kPhases>(gemm.phase));
  out.set_backend(EnumToProto<kBackends>(gemm.backend->backend));
  out.set_takes_config(gemm.backend->TakesConfig());
  out.set_config_note(deployment.engine->ConfigNote(*gemm.backend));
  out.set_time_basis(TimeBasis(gemm, deployment.device.arch));
  for (const llm::Pick& pick : planned.picks) {
    v1::GemmPick& added = *out.add_picks();
    added.set_token_count(pick.token_count);
    added.set_predicted_us(pick.predicted_us);
    if (pick.predicted_speedup)
      added.set_predicted_speedup(*pick.predicted_speedup);
    added.set_is_engine_default(pick.is_engine_default);
    if (pick.config) tileplan::ToProto(*pick.config, *added.mutable_config());
  }
}

void ToProto(const llm::StepCost& cost, v1::StepCost& out) {
  out.set_token_count(cost.token_count);
  if (cost.predicted_gemm_us)
    out.set_predicted_gemm_us(*cost.predicted_gemm_us);
  out.set_communicated_bytes(cost.communicated_bytes);
  if (cost.predicted_us) out.set_predicted_us(*cost.predicted_us);
}

}  // namespace

void ToProto(const llm::Model& model, v1::ModelSummary& out) {
  out.set_model_type(model.type);
  out.set_layer_count(Int32(model.layer_count));
  out.set_hidden_size(model.hidden_size);
  out.set_parameter_count(model.parameter_count);
  out.set_encoder_parameter_count(model.encoder_parameter_count);
  out.set_described(model.description != nullptr);
  out.set_expert_count(Int32(model.routing.expert_count));
  out.set_experts_per_token(Int32(model.routing.experts_per_token));
  out.set_dtype(std::string(InfoOf(model.dtype).name));
}

void ToProto(const llm::Layout& layout, v1::ParallelLayout& out) {
  out.set_tensor_parallel(Int32(layout.tensor_parallel));
  out.set_pipeline_parallel(Int32(layout.pipeline_parallel));
  out.set_data_parallel(Int32(layout.data_parallel));
  out.set_expert_parallel(layout.expert_parallel);
  out.set_expert_parallel_size(Int32(layout.expert_parallel_size));
  out.set_data_parallel_attention(layout.data_parallel_attention);
  for (const int64_t count : layout.layer_partition) {
    out.add_layer_partition(Int32(count));
  }
}

void ToProto(const llm::Violation& violation, v1::Violation& out) {
  out.set_message(violation.message);
  out.set_rule(std::string(RuleName(violation.rule)));
  out.set_subject(violation.subject);
  for (const llm::WayOut& way : violation.ways_out) {
    v1::WayOut& added = *out.add_ways_out();
    added.set_description(way.description);
    ToProto(way.layout, *added.mutable_layout());
    added.set_legal(way.legal);
    added.set_field(std::string(way.field));
    if (way.fits) added.set_fits(*way.fits);
    if (!way.padding) continue;
    added.mutable_padding()->set_key(way.padding->key);
    added.mutable_padding()->set_width(way.padding->width);
    added.mutable_padding()->set_padded_width(way.padding->padded_width);
  }
}

void ToProto(const llm::LaunchCommand& command, v1::Launch& out) {
  Copy(command.nodes[0].words, out.mutable_flags());
  for (size_t i = 0; command.has_every_node && i < command.nodes.size(); ++i) {
    Copy(command.nodes[i].words, out.add_nodes()->mutable_flags());
  }
  Copy(command.environment, out.mutable_environment());
}

void ToProto(const llm::Plan& plan, const llm::Deployment& deployment,
             v1::PlanModelResponse& out) {
  ToProto(deployment.layout, *out.mutable_layout());
  out.set_gpu_count(Int32(deployment.layout.GpuCount()));
  out.set_engine_release(std::string(deployment.engine->release));
  Copy(plan.assumptions, out.mutable_assumptions());
  for (const llm::Violation& violation : plan.violations) {
    ToProto(violation, *out.add_violations());
  }
  if (!plan.violations.empty()) return;
  for (const llm::Weight& weight : plan.weights) {
    ToProto(weight, *out.add_weights());
  }
  if (plan.embedding) ToProto(*plan.embedding, *out.mutable_embedding());
  for (const llm::PlannedGemm& gemm : plan.gemms) {
    ToProto(gemm, deployment, *out.add_gemms());
  }
  ToProto(plan.memory, deployment.device, *out.mutable_memory());
  ToProto(plan.launch, *out.mutable_launch());
  if (!plan.serving.empty()) ToProto(plan.serving[0], *out.mutable_serving());
  Copy(plan.warnings, out.mutable_warnings());
}

void ToProto(const llm::Search& search, const Device& device,
             v1::SearchLayoutsResponse& out) {
  for (const llm::LegalLayout& legal : search.layouts) {
    v1::LegalLayout& added = *out.add_layouts();
    ToProto(legal.layout, *added.mutable_layout());
    if (legal.fits) added.set_fits(*legal.fits);
    added.set_spans_nodes(legal.spans_nodes);
    added.set_weight_bytes(legal.memory.weight_bytes);
    added.set_padding_bytes(legal.memory.padding_bytes);
    AddMemoryParts(legal.memory, device, *added.mutable_memory_parts());
    if (legal.total_kv_token_count)
      added.set_total_kv_token_count(*legal.total_kv_token_count);
    ToProto(legal.decode, *added.mutable_decode());
    ToProto(legal.prefill, *added.mutable_prefill());
    if (legal.serving) ToProto(*legal.serving, *added.mutable_serving());
    ToProto(legal.launch, *added.mutable_launch());
    Copy(legal.warnings, added.mutable_warnings());
  }
  for (const llm::RejectedLayout& rejected : search.rejected) {
    v1::RejectedLayout& added = *out.add_rejected();
    ToProto(rejected.layout, *added.mutable_layout());
    for (const llm::Violation& violation : rejected.violations) {
      ToProto(violation, *added.add_violations());
    }
  }
  out.set_ordering(search.ordering);
  out.set_rejected_count(Int32(search.rejected_count));
  out.set_gpu_count(Int32(search.gpu_count));
  Copy(search.warnings, out.mutable_warnings());
  Copy(search.assumptions, out.mutable_assumptions());
}

}  // namespace tileplan
