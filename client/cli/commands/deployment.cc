#include "client/cli/commands/deployment.h"

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/commands/device_ref.h"
#include "client/cli/commands/parse.h"
#include "client/cli/render/progress.h"
#include "server/base/error.h"
#include "server/base/file.h"
#include "server/llm/config/config_reader.h"
#include "server/local/installed.h"
#include "server/local/model_files.h"
#include "server/rpc/convert/deployment_convert.h"

namespace tileplan::cli {

absl::StatusOr<v1::Deployment> MakeDeployment(const ModelFlags& flags,
                                              const std::string& engine_dir) {
  const Progress progress("finding the model and the engine");
  v1::Deployment deployment;
  TILEPLAN_ASSIGN_OR_RETURN(const auto engine,
                            ParseEnum<v1::Engine>("--engine", flags.engine));
  deployment.set_engine(engine);
  deployment.set_engine_version(
      !flags.engine_version.empty() || !flags.description_path.empty()
          ? flags.engine_version
          : local::FindEngineVersion(RulesOf(engine).package, engine_dir)
                .value_or(""));
  if (!flags.quantization.empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(
        const auto quantization,
        ParseEnum<v1::Quantization>("--quantization", flags.quantization));
    deployment.set_quantization(quantization);
  }
  if (!(flags.reserved_gib >= 0 && flags.reserved_gib <= 0x1p20)) {
    return UsageError("--reserved-gib", absl::StrCat(flags.reserved_gib),
                      "a number from 0 to 1048576");
  }
  deployment.set_reserved_bytes(
      static_cast<int64_t>(flags.reserved_gib * 0x1p30));
  deployment.set_aiter(flags.aiter);
  if (flags.no_aiter_moe) deployment.set_aiter_moe(false);
  deployment.set_fuse_shared_expert(flags.fuse_shared_expert);
  deployment.set_mtp(flags.mtp);
  deployment.set_draft_tokens(flags.draft_tokens);
  deployment.set_kv_cache_dtype(flags.kv_cache_dtype);
  if (flags.memory_utilization) {
    deployment.set_memory_utilization(*flags.memory_utilization);
  }
  deployment.set_max_sequence_tokens(flags.max_sequence_tokens);
  deployment.set_max_sequences(flags.max_sequences);
  deployment.set_max_batched_tokens(flags.max_batched_tokens);
  deployment.set_gpus_per_node(flags.gpus_per_node);
  deployment.set_force_triton(flags.force_triton);
  deployment.set_mxfp4_alignment(flags.mxfp4_alignment);
  TILEPLAN_RETURN_IF_ERROR(SetDevice(flags.device_name, flags.device_file,
                                     *deployment.mutable_device()));
  TILEPLAN_ASSIGN_OR_RETURN(
      local::ModelFiles files,
      local::ReadModelFiles(flags.model, flags.revision, Tell));
  deployment.set_revision(flags.revision);
  deployment.set_language_model_only(flags.language_model_only);
  if (!flags.description_path.empty()) {
    absl::StatusOr<std::string> text =
        ReadFile(flags.description_path, llm::kMaxConfigBytes);
    if (text.ok() && text->empty())
      text =
          absl::InvalidArgumentError("it is empty; describe the model again");
    if (!text.ok())
      return InFile("cannot read", flags.description_path, text.status());
    deployment.set_description_json(*std::move(text));
  }
  deployment.set_config_json(std::move(files.config_json));
  deployment.set_hf_quant_config_json(std::move(files.hf_quant_config_json));
  deployment.set_quantize_config_json(std::move(files.quantize_config_json));
  return deployment;
}

absl::Status SetLayout(const LayoutFlags& flags, v1::Deployment& deployment) {
  deployment.set_tensor_parallel(flags.tensor_parallel);
  deployment.set_pipeline_parallel(flags.pipeline_parallel);
  deployment.set_data_parallel(flags.data_parallel);
  deployment.set_expert_parallel(flags.expert_parallel);
  deployment.set_expert_parallel_size(flags.expert_parallel_size);
  deployment.set_data_parallel_attention(flags.data_parallel_attention);
  if (flags.layer_partition.empty()) return absl::OkStatus();
  TILEPLAN_ASSIGN_OR_RETURN(
      const auto counts,
      ParseSizes<int32_t>("--layer-partition", flags.layer_partition,
                          "a count for each stage, such as 30,31"));
  deployment.mutable_layer_partition()->Assign(counts.begin(), counts.end());
  return absl::OkStatus();
}

void SetLayout(const v1::ParallelLayout& layout, v1::Deployment& deployment) {
  deployment.set_tensor_parallel(layout.tensor_parallel());
  deployment.set_pipeline_parallel(layout.pipeline_parallel());
  deployment.set_data_parallel(layout.data_parallel());
  deployment.set_expert_parallel(layout.expert_parallel());
  deployment.set_expert_parallel_size(layout.expert_parallel_size());
  deployment.set_data_parallel_attention(layout.data_parallel_attention());
  *deployment.mutable_layer_partition() = layout.layer_partition();
}

}  // namespace tileplan::cli
