// The subcommands that take a whole model, and their flags.

#ifndef TILEPLAN_CLIENT_CLI_COMMANDS_MODEL_COMMANDS_H_
#define TILEPLAN_CLIENT_CLI_COMMANDS_MODEL_COMMANDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/commands/commands.h"
#include "client/cli/render/print_model.h"

namespace tileplan::cli {

// All of a deployment but its layout.
struct ModelFlags {
  std::string model;  // A file, a folder, or a name on the Hugging Face Hub.
  std::string revision;
  std::string description_path;
  bool language_model_only = false;
  std::string device_name;
  std::string device_file;
  std::string engine = "vllm";
  std::string engine_version;
  int32_t gpus_per_node = 0;
  bool force_triton = false;
  bool aiter = false;
  bool no_aiter_moe = false;
  bool fuse_shared_expert = false;
  bool mtp = false;
  int32_t draft_tokens = 0;
  std::string quantization;
  std::string kv_cache_dtype;
  std::optional<double> memory_utilization;
  double reserved_gib = 0;
  int64_t max_sequence_tokens = 0;
  int32_t max_sequences = 0;
  int64_t max_batched_tokens = 0;
  int32_t mxfp4_alignment = 0;
};

struct LayoutFlags {
  int32_t tensor_parallel = 1;
  int32_t pipeline_parallel = 1;
  int32_t data_parallel = 1;
  bool expert_parallel = false;
  int32_t expert_parallel_size = 0;
  bool data_parallel_attention = false;
  std::string layer_partition;
};

// What is 0 is left to the service.
struct WorkloadFlags {
  int64_t input_tokens = 0;
  int64_t output_tokens = 0;
  int32_t concurrency = 0;
  double cached_input_share = 0;
  bool equal_lengths = false;
  double accepted_length = 0;
  std::vector<std::string> run_paths;
  std::string runs_layout;
  std::string runs_device;
};

struct PageFlags {
  std::string path;  // Empty means no page.
  bool force = false;
};

struct PlanFlags {
  ModelFlags model;
  LayoutFlags layout;
  WorkloadFlags workload;
  int32_t rank = 0;
  std::string token_counts;
  PlanView view;
  PageFlags page;
};

struct LayoutsFlags {
  ModelFlags model;
  WorkloadFlags workload;
  int32_t gpu_count = 0;
  std::string order = "throughput";
  int64_t decode_token_count = 0;
  int64_t prefill_token_count = 0;
  LayoutsView view;
  PageFlags page;
};

struct SizeFlags {
  ModelFlags model;
  WorkloadFlags workload;
  std::vector<std::string> devices;  // Each of these two may end in "=PRICE".
  std::vector<std::string> device_files;
  double requests_per_second = 0;
  int32_t gpu_count = 0;
  double first_token_ms = 0;
  double token_ms = 0;
  bool separate_prefill = false;
  LayoutsView view;
  PageFlags page;
};

struct ExportFlags {
  ModelFlags model;
  LayoutFlags layout;
  std::string output = "tileplan-configs";
  std::vector<std::string> device_names;
  std::string triton_version;
  int32_t max_configs = 0;
  std::string engine_dir;
  std::string aiter_configs;
  bool ignore_shipped = false;
  bool force = false;
};

absl::Status RunExport(const CommonFlags& common, const ExportFlags& flags);
absl::Status RunPlan(const CommonFlags& common, const PlanFlags& flags);
absl::Status RunSize(const CommonFlags& common, const SizeFlags& flags);
absl::Status RunLayouts(const CommonFlags& common, const LayoutsFlags& flags);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_COMMANDS_MODEL_COMMANDS_H_
