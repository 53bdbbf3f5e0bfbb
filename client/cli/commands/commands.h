// The subcommands and their flags. Each prints its answer to standard output.

#ifndef TILEPLAN_CLIENT_CLI_COMMANDS_COMMANDS_H_
#define TILEPLAN_CLIENT_CLI_COMMANDS_COMMANDS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tileplan/client_options.h"

namespace tileplan {
class Models;
}  // namespace tileplan

namespace tileplan::cli {

struct CommonFlags {
  std::string server;  // Empty means in this process.
  AccessOptions access;
  double timeout_s = 15;
  bool json = false;
  std::string calibration;         // For planning in this process.
  std::shared_ptr<Models> models;  // Made from it.
};

struct UnevenFlags {
  std::string policy = "strict";
  int64_t alignment = 1;
};

struct SelectFlags {
  std::vector<std::string> shapes;
  std::string log_path;
  std::string device_name;
  std::string device_file;
  std::optional<int32_t> cu_limit;

  int64_t batch = 1;
  std::string a_dtype = "bf16";
  std::string b_dtype;
  std::string out_dtype;
  std::string instruction_dtype;
  std::string layout = "TN";
  int32_t mx_block = 0;
  std::string scale_block;
  int32_t expert_count = 0;
  int32_t experts_per_token = 0;
  int32_t local_expert_count = 0;
  bool ungated = false;

  std::string kernel;
  std::string cost_model;
  std::string triton_version;
  int32_t num_warps = 0;
  int32_t num_stages = 0;

  std::vector<std::string> tiles;
  std::optional<int32_t> occupancy;
  std::string grid_strategy;
  int32_t top_k = 1;
  bool explain = false;

  bool table = false;
  int32_t max_configs = 0;

  std::optional<int32_t> shard_count;
  std::string split;
  UnevenFlags uneven;
};

struct ShardFlags {
  std::string shape;
  std::string mesh;
  std::string distribution_shape;
  std::string placements;
  UnevenFlags uneven;
};

struct LearnFlags {
  std::vector<std::string> paths;
  bool cross_validate = false;
  bool tables = false;
  std::string output = "calibration.json";
  bool force = false;
  bool refit = false;
  bool from_scratch = false;
};

struct WebFlags {
  std::optional<int32_t> port;
  std::string device_name;
  std::string device_file;
};

// Whether a failure is the lack of an answer, and not a refusal.
inline bool IsUnanswered(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status);
}

absl::Status LoadCalibration(CommonFlags& common);

absl::Status RunDevices(const CommonFlags& common);
absl::Status RunSelect(const CommonFlags& common, const SelectFlags& flags);
absl::Status RunShard(const CommonFlags& common, const ShardFlags& flags);
absl::Status RunEvaluate(const CommonFlags& common, const LearnFlags& flags);
absl::Status RunCalibrate(const CommonFlags& common, const LearnFlags& flags);
absl::Status RunHealth(const CommonFlags& common);
absl::Status RunWeb(const CommonFlags& common, const WebFlags& flags);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_COMMANDS_COMMANDS_H_
