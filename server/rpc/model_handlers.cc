#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/error.h"
#include "server/llm/read_model.h"
#include "server/rpc/device_convert.h"
#include "server/rpc/enums.h"
#include "server/rpc/handlers.h"
#include "server/rpc/layout_convert.h"
#include "server/rpc/limits.h"
#include "server/rpc/model_convert.h"

namespace tileplan {
namespace {

constexpr int64_t kLastDefaultTokenCount = 16384;
// More than a call may do in place, so a whole model is always read on the
// pool.
constexpr int64_t kWholeModelWork = 1 << 17;
// A layout's figures, launch flags and every warning.
constexpr int64_t kLayoutBytes = 1536;

constexpr std::pair<std::optional<llm::QuantizationOverride>, v1::Quantization>
    kQuantizations[] = {
        {std::nullopt, v1::QUANTIZATION_UNSPECIFIED},
        {llm::QuantizationOverride::kNone, v1::QUANTIZATION_NONE},
        {llm::QuantizationOverride::kFp8, v1::QUANTIZATION_FP8},
        {llm::QuantizationOverride::kFp8Block, v1::QUANTIZATION_FP8_BLOCK},
        {llm::QuantizationOverride::kMxfp4, v1::QUANTIZATION_MXFP4},
        {llm::QuantizationOverride::kInt4, v1::QUANTIZATION_INT4},
};

constexpr std::pair<llm::LayoutOrder, v1::LayoutOrder> kOrders[] = {
    {llm::LayoutOrder::kDecodeTime, v1::LAYOUT_ORDER_DECODE_TIME},
    {llm::LayoutOrder::kPrefillTime, v1::LAYOUT_ORDER_PREFILL_TIME},
    {llm::LayoutOrder::kKvCapacity, v1::LAYOUT_ORDER_KV_CAPACITY},
    {llm::LayoutOrder::kCommunication, v1::LAYOUT_ORDER_COMMUNICATION},
};

llm::Layout ParseLayout(const v1::Deployment& in) {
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

// Every stage's memory, and each weight with its GEMMs and their picks.
int64_t MaxPlanBytes(const DeployedModel& deployed, int64_t token_count_count) {
  constexpr int64_t kNotesBytes = 16 << 10;
  constexpr int64_t kRankBytes = 128;
  constexpr int64_t kWeightBytes = 1024;
  constexpr int64_t kPickBytes = 96;
  int64_t gemm_count = 0;
  for (const llm::Matrix& matrix : deployed.model.matrices) {
    gemm_count += matrix.absorbed_key_rows > 0 ? 3 : 1;
  }
  return kNotesBytes + deployed.deployment.layout.GpuCount() * kRankBytes +
         gemm_count * (kWeightBytes + token_count_count * kPickBytes);
}

int64_t ViolationCount(const llm::Search& search) {
  int64_t count = 0;
  for (const llm::RejectedLayout& rejected : search.rejected)
    count += std::ssize(rejected.violations);
  return count;
}

}  // namespace

absl::StatusOr<DeployedModel> ParseDeployment(Call& call,
                                              const v1::Deployment& in) {
  TILEPLAN_RETURN_IF_ERROR(
      call.budget.Spend(kWholeModelWork, "reading the model"));
  DeployedModel out;
  TILEPLAN_ASSIGN_OR_RETURN(
      out.model,
      llm::ReadModel(
          {.config_json = in.config_json(),
           .hf_quant_config_json = in.hf_quant_config_json(),
           .quantization = EnumFromProto(kQuantizations, in.quantization()),
           .mtp = in.mtp(),
           .fuse_shared_expert = in.fuse_shared_expert()},
          call.budget));
  TILEPLAN_RETURN_IF_ERROR(CheckLimit("config_json.num_hidden_layers",
                                      out.model.layer_count,
                                      call.limits.max_layers));
  llm::Deployment& deployment = out.deployment;
  TILEPLAN_ASSIGN_WITHIN("device", deployment.device,
                         ResolveDevice(call, in.device()));
  if (in.engine() == v1::ENGINE_SGLANG)
    deployment.engine = llm::Engine::kSglang;
  deployment.layout = ParseLayout(in);
  deployment.aiter = in.aiter();
  deployment.aiter_moe = in.has_aiter_moe() ? in.aiter_moe() : in.aiter();
  TILEPLAN_ASSIGN_OR_RETURN(
      deployment.fp8_cache,
      ParseCacheType(in.kv_cache_dtype(), out.model.dtype));
  if (in.has_memory_utilization()) {
    deployment.memory_utilization = in.memory_utilization();
  }
  deployment.reserved_bytes = in.reserved_bytes();
  deployment.max_sequence_tokens = UnlessZero(in.max_sequence_tokens());
  deployment.mxfp4_alignment = UnlessZero(in.mxfp4_alignment());
  TILEPLAN_RETURN_IF_ERROR(llm::CheckDeployment(out.model, deployment));
  return out;
}

absl::Status Handle(Call& call, const v1::PlanModelRequest& request,
                    v1::PlanModelResponse& response) {
  TILEPLAN_ASSIGN_WITHIN("deployment", const DeployedModel deployed,
                         ParseDeployment(call, request.deployment()));
  const auto& [model, deployment] = deployed;
  TILEPLAN_RETURN_IF_ERROR(CheckCount(
      "token_counts", request.token_counts_size(), llm::kMaxTokenCounts));
  llm::PlanOptions options = {
      request.rank(),
      {request.token_counts().begin(), request.token_counts().end()}};
  if (options.token_counts.empty()) {
    for (int64_t count = 1; count <= kLastDefaultTokenCount; count *= 2) {
      options.token_counts.push_back(count);
    }
  }
  TILEPLAN_RETURN_IF_ERROR(CheckReplySize(
      call.limits, MaxPlanBytes(deployed, std::ssize(options.token_counts)),
      "send fewer token_counts"));
  TILEPLAN_ASSIGN_OR_RETURN(
      const llm::Plan plan,
      llm::PlanModel(model, deployment, options, call.model, call.budget));
  ToProto(plan, deployment, response);
  ToProto(model, *response.mutable_model());
  ToProto(deployment.device, *response.mutable_device());
  return absl::OkStatus();
}

absl::Status Handle(Call& call, const v1::SearchLayoutsRequest& request,
                    v1::SearchLayoutsResponse& response) {
  if (ParseLayout(request.deployment()) != llm::Layout()) {
    return InvalidField("deployment",
                        "gives a layout, which the search would ignore; leave "
                        "its parallel sizes unset, or call PlanModel");
  }
  TILEPLAN_ASSIGN_WITHIN("deployment", const DeployedModel deployed,
                         ParseDeployment(call, request.deployment()));
  const auto& [model, deployment] = deployed;
  const llm::SearchOptions usual;
  const llm::SearchOptions options = {
      UnlessZero(request.gpu_count()), EnumFromProto(kOrders, request.order()),
      UnlessZero(request.gpus_per_node()).value_or(usual.gpus_per_node),
      UnlessZero(request.decode_token_count())
          .value_or(usual.decode_token_count),
      UnlessZero(request.prefill_token_count())
          .value_or(usual.prefill_token_count)};
  TILEPLAN_ASSIGN_OR_RETURN(
      const llm::Search search,
      llm::SearchLayouts(model, deployment, options, call.model, call.budget));
  TILEPLAN_RETURN_IF_ERROR(CheckReplySize(
      call.limits,
      (std::ssize(search.layouts) + ViolationCount(search)) * kLayoutBytes,
      "search on fewer GPUs"));
  ToProto(search, response);
  ToProto(model, *response.mutable_model());
  ToProto(deployment.device, *response.mutable_device());
  return absl::OkStatus();
}

}  // namespace tileplan
