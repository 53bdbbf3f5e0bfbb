#include "server/rpc/convert/deployment_convert.h"

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/error.h"
#include "server/llm/engine/catalog/catalog.h"
#include "server/llm/model/description.h"
#include "server/llm/model/read_model.h"
#include "server/rpc/convert/device_convert.h"
#include "server/rpc/convert/enums.h"
#include "server/rpc/convert/layout_convert.h"

namespace tileplan {
namespace {

// More than a call may do in place, so a whole model is always read on the
// pool.
constexpr int64_t kWholeModelWork = 1 << 17;

constexpr std::pair<std::optional<llm::QuantizationOverride>, v1::Quantization>
    kQuantizations[] = {
        {std::nullopt, v1::QUANTIZATION_UNSPECIFIED},
        {llm::QuantizationOverride::kNone, v1::QUANTIZATION_NONE},
        {llm::QuantizationOverride::kFp8, v1::QUANTIZATION_FP8},
        {llm::QuantizationOverride::kFp8Block, v1::QUANTIZATION_FP8_BLOCK},
        {llm::QuantizationOverride::kMxfp4, v1::QUANTIZATION_MXFP4},
        {llm::QuantizationOverride::kInt4, v1::QUANTIZATION_INT4},
};

constexpr std::pair<llm::Engine, v1::Engine> kEngines[] = {
    {llm::Engine::kVllm, v1::ENGINE_VLLM},
    {llm::Engine::kSglang, v1::ENGINE_SGLANG},
};

// Whether the cache is FP8.
absl::StatusOr<std::optional<bool>> ParseCacheType(const std::string& name,
                                                   DataType model_type) {
  if (name.empty()) return std::optional<bool>();
  if (const absl::StatusOr<DataType> type = ParseDataType(name); type.ok()) {
    const bool is_fp8 = WithFp8Flavour(*type, false) == DataType::kF8;
    if (is_fp8 || *type == model_type) return std::optional(is_fp8);
  }
  return InvalidField(
      "kv_cache_dtype",
      absl::StrCat("is ", Quoted(name),
                   "; set it to fp8, which is e4m3, or to the model's own ",
                   DataTypeName(model_type)));
}

}  // namespace

const llm::EngineRules& RulesOf(v1::Engine engine) {
  return *llm::FindRelease(EnumFromProto<kEngines>(engine), "").value();
}

namespace {

template <typename Message>
llm::Layout LayoutIn(const Message& in) {
  return {
      .tensor_parallel = UnlessZero(in.tensor_parallel()).value_or(1),
      .pipeline_parallel = UnlessZero(in.pipeline_parallel()).value_or(1),
      .data_parallel = UnlessZero(in.data_parallel()).value_or(1),
      .expert_parallel = in.expert_parallel() || in.expert_parallel_size() > 1,
      .expert_parallel_size = in.expert_parallel_size(),
      .data_parallel_attention = in.data_parallel_attention(),
      .layer_partition = {in.layer_partition().begin(),
                          in.layer_partition().end()}};
}

}  // namespace

llm::Layout ParseLayout(const v1::Deployment& in) { return LayoutIn(in); }
llm::Layout ParseLayout(const v1::ParallelLayout& in) { return LayoutIn(in); }

absl::StatusOr<DeployedModel> ParseWithoutDevice(Call& call,
                                                 const v1::Deployment& in) {
  TILEPLAN_RETURN_IF_ERROR(
      call.budget.Spend(kWholeModelWork, "reading the model"));
  DeployedModel out;
  TILEPLAN_ASSIGN_OR_RETURN(
      out.model,
      llm::ReadModel(
          {.config_json = in.config_json(),
           .hf_quant_config_json = in.hf_quant_config_json(),
           .quantize_config_json = in.quantize_config_json(),
           .description_json = in.description_json(),
           .quantization = EnumFromProto<kQuantizations>(in.quantization()),
           .mtp = in.mtp(),
           .fuse_shared_expert = in.fuse_shared_expert(),
           .language_model_only = in.language_model_only()},
          call.budget));
  TILEPLAN_RETURN_IF_ERROR(CheckLimit("config_json.num_hidden_layers",
                                      out.model.layer_count,
                                      call.limits.max_layers));
  llm::Deployment& deployment = out.deployment;
  const llm::Engine engine = EnumFromProto<kEngines>(in.engine());
  const bool follows_description = in.engine_version().empty() &&
                                   out.model.description &&
                                   engine == llm::Engine::kVllm;
  deployment.engine_version = follows_description
                                  ? out.model.description->engine_version
                                  : in.engine_version();
  TILEPLAN_ASSIGN_WITHIN(
      follows_description ? "description_json.vllm_version" : "engine_version",
      deployment.engine, llm::FindRelease(engine, deployment.engine_version));
  deployment.gpus_per_node = in.gpus_per_node();
  deployment.revision = in.revision();
  deployment.layout = ParseLayout(in);
  deployment.aiter = in.aiter();
  if (in.has_aiter_moe()) deployment.aiter_moe = in.aiter_moe();
  deployment.force_triton = in.force_triton();
  TILEPLAN_ASSIGN_OR_RETURN(
      deployment.fp8_cache,
      ParseCacheType(in.kv_cache_dtype(), InfoOf(out.model.dtype).element));
  if (in.has_memory_utilization()) {
    deployment.memory_utilization = in.memory_utilization();
  }
  deployment.reserved_bytes = UnlessZero(in.reserved_bytes());
  deployment.max_sequences = UnlessZero(in.max_sequences());
  deployment.max_batched_tokens = UnlessZero(in.max_batched_tokens());
  deployment.max_sequence_tokens = UnlessZero(in.max_sequence_tokens());
  deployment.mxfp4_alignment = UnlessZero(in.mxfp4_alignment());
  deployment.draft_tokens = UnlessZero(in.draft_tokens());
  return out;
}

absl::Status SetDevice(const Call& call, const v1::DeviceRef& reference,
                       llm::Deployment& deployment) {
  TILEPLAN_ASSIGN_WITHIN("device", deployment.device,
                         ResolveDevice(call, reference));
  if (deployment.gpus_per_node == 0)
    deployment.gpus_per_node = deployment.device.links.gpus_per_node;
  return absl::OkStatus();
}

absl::StatusOr<DeployedModel> ParseDeployment(Call& call,
                                              const v1::Deployment& in) {
  TILEPLAN_ASSIGN_OR_RETURN(DeployedModel out, ParseWithoutDevice(call, in));
  TILEPLAN_RETURN_IF_ERROR(SetDevice(call, in.device(), out.deployment));
  TILEPLAN_RETURN_IF_ERROR(llm::CheckDeployment(out.model, out.deployment));
  return out;
}

}  // namespace tileplan
