#include "client/cli/deployment.h"

#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/cli/device_ref.h"
#include "client/cli/parse.h"
#include "server/base/error.h"
#include "server/base/file.h"

namespace tileplan::cli {
namespace {

namespace fs = std::filesystem;

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

absl::StatusOr<std::string> ReadModelFile(const fs::path& path) {
  // A request carries no more by default. A larger file is likely the weights.
  constexpr int64_t kMaxBytes = 1 << 20;
  absl::StatusOr<std::string> text = ReadFile(path, kMaxBytes);
  if (text.ok()) return text;
  return InFile("cannot read", path.string(), text.status());
}

// In huggingface_hub's order.
fs::path HubCache() {
  for (const auto& [variable, below] : {std::pair("HF_HUB_CACHE", ""),
                                        {"HUGGINGFACE_HUB_CACHE", ""},
                                        {"HF_HOME", "hub"},
                                        {"XDG_CACHE_HOME", "huggingface/hub"},
                                        {"HOME", ".cache/huggingface/hub"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return fs::path(value) / below;
  }
  return {};
}

absl::StatusOr<fs::path> FindConfig(const std::string& model) {
  std::error_code ignored;
  if (fs::is_directory(model, ignored)) return fs::path(model) / "config.json";
  if (Exists(model)) return model;
  const fs::path repository =
      HubCache() / ("models--" + absl::StrReplaceAll(model, {{"/", "--"}}));
  if (const auto commit = ReadModelFile(repository / "refs/main");
      commit.ok()) {
    return repository / "snapshots" /
           std::string(absl::StripAsciiWhitespace(*commit)) / "config.json";
  }
  // A download of one commit leaves no ref.
  const std::vector<fs::path> snapshots(
      fs::directory_iterator(repository / "snapshots", ignored), {});
  if (snapshots.size() == 1) return snapshots[0] / "config.json";
  return absl::NotFoundError(
      snapshots.empty()
          ? absl::StrCat(Quoted(model),
                         " is not a file, a folder, or a model in ",
                         HubCache().string(),
                         "; tileplan downloads nothing, so fetch its "
                         "config.json first")
          : absl::StrCat(repository.string(),
                         " has several snapshots and no main; give the folder "
                         "of one"));
}

absl::Status SetFiles(const std::string& model, v1::Deployment& deployment) {
  TILEPLAN_ASSIGN_OR_RETURN(const fs::path config, FindConfig(model));
  TILEPLAN_ASSIGN_OR_RETURN(*deployment.mutable_config_json(),
                            ReadModelFile(config));
  const fs::path quantization = config.parent_path() / "hf_quant_config.json";
  if (Exists(quantization)) {
    TILEPLAN_ASSIGN_OR_RETURN(*deployment.mutable_hf_quant_config_json(),
                              ReadModelFile(quantization));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Deployment> MakeDeployment(const ModelFlags& flags) {
  v1::Deployment deployment;
  TILEPLAN_ASSIGN_OR_RETURN(const auto engine,
                            ParseEnum<v1::Engine>("--engine", flags.engine));
  deployment.set_engine(engine);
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
  deployment.set_kv_cache_dtype(flags.kv_cache_dtype);
  if (flags.memory_utilization) {
    deployment.set_memory_utilization(*flags.memory_utilization);
  }
  deployment.set_max_sequence_tokens(flags.max_sequence_tokens);
  deployment.set_mxfp4_alignment(flags.mxfp4_alignment);
  TILEPLAN_RETURN_IF_ERROR(SetDevice(flags.device_name, flags.device_file,
                                     *deployment.mutable_device()));
  TILEPLAN_RETURN_IF_ERROR(SetFiles(flags.model, deployment));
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
