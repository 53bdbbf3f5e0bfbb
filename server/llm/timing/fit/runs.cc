#include "server/llm/timing/fit/runs.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/error.h"
#include "server/base/file.h"
#include "server/base/work_budget.h"
#include "server/hardware/profiles.h"
#include "server/llm/config/config_reader.h"
#include "server/llm/engine/catalog/catalog.h"
#include "server/llm/model/read_model.h"
#include "server/llm/timing/fit/kernel_tables.h"
#include "server/llm/timing/fit/table.h"
#include "server/llm/timing/serving.h"

namespace tileplan::llm::fit {
namespace {

// Kept out of every fit, so that some public runs can always judge it.
constexpr absl::string_view kReservedModels[] = {"gpt-oss-120b", "kimi-k2",
                                                 "qwen3-235b", "glm-5"};
constexpr absl::string_view kReservedDevice = "mi325x";

constexpr int64_t kUsualBatchedTokens = 8192;
// The runs' scripts name a length near their workload's, and a share near this.
constexpr int64_t kRunSequenceTokens = 16384;
constexpr double kRunUtilization = 0.9;

// A run's types replace its config's.
absl::StatusOr<Model> ModelOf(const Row& row,
                              std::span<const std::string> folders) {
  const auto path_in = [&](const std::string& folder) {
    return absl::StrCat(folder, "/", row.Text("model"), "/config.json");
  };
  const auto found =
      std::ranges::find_if(folders, [&](const std::string& folder) {
        return std::filesystem::exists(path_in(folder));
      });
  if (found == folders.end())
    return InvalidField("model",
                        absl::StrCat("is ", Quoted(row.Text("model")),
                                     ", which has no config.json under ",
                                     absl::StrJoin(folders, " or ")));
  TILEPLAN_ASSIGN_OR_RETURN(const std::string config,
                            ReadFile(path_in(*found), kMaxConfigBytes));
  WorkBudget budget(INT64_MAX);
  TILEPLAN_ASSIGN_OR_RETURN(
      Model model, ReadModel({.config_json = config,
                              .quantization = QuantizationOverride::kFp8},
                             budget));
  for (Matrix& matrix : model.matrices) {
    if (matrix.format.scaling == Scaling::kNone) continue;
    TILEPLAN_ASSIGN_OR_RETURN(
        matrix.format,
        FormatNamed(
            row.Text(IsRouted(matrix.role) ? "expert_dtype" : "dense_dtype")));
  }
  return model;
}

absl::StatusOr<Deployment> DeploymentOf(Row& row) {
  Deployment deployment;
  TILEPLAN_ASSIGN_WITHIN("device", deployment.device,
                         FindProfile(row.Text("device")));
  // AMD's own engine schedules as SGLang does.
  const absl::string_view package =
      row.Text("engine") == "atom" ? "sglang" : row.Text("engine");
  for (const EngineRules* engine : DefaultEngines()) {
    if (engine->package == package) deployment.engine = engine;
  }
  if (deployment.engine == nullptr)
    return InvalidField("engine",
                        absl::StrCat("is ", Quoted(package),
                                     "; set it to vllm, sglang or atom"));
  const LayoutRules& rules = deployment.engine->layout;
  const int64_t dp = std::min(row.Count("dp"), kMaxGpus);
  const int64_t ep = std::min(row.Count("ep"), kMaxGpus);
  const bool splits_attention = dp > 1 && rules.splits_attention;
  deployment.layout = {
      .tensor_parallel =
          std::min(row.Count("tp"), kMaxGpus) * (splits_attention ? dp : 1),
      .data_parallel = dp,
      .expert_parallel = ep > 1,
      .expert_parallel_size = ep > 1 && rules.sizes_expert_parallelism ? ep : 0,
      .data_parallel_attention = splits_attention};
  deployment.aiter = HasAiterKernels(deployment.device.arch);
  deployment.fp8_cache = row.Text("kv_dtype") == "fp8";
  deployment.memory_utilization = kRunUtilization;
  deployment.max_sequence_tokens = kRunSequenceTokens;
  deployment.max_batched_tokens = row.Text("max_batched_tokens").empty()
                                      ? kUsualBatchedTokens
                                      : row.Count("max_batched_tokens");
  return deployment;
}

std::string Joined(const Row& row,
                   std::initializer_list<absl::string_view> columns) {
  std::string text;
  for (const absl::string_view column : columns)
    absl::StrAppend(&text, row.Text(column), " ");
  return text;
}

absl::StatusOr<Run> RunOf(Row& row, const Model& model) {
  TILEPLAN_ASSIGN_OR_RETURN(const Deployment deployment, DeploymentOf(row));
  const Workload workload = {.input_tokens = row.Count("input_tokens"),
                             .output_tokens = row.Count("output_tokens"),
                             .concurrency = row.Count("concurrency"),
                             .equal_lengths = row.Text("lengths") == "equal"};
  TILEPLAN_RETURN_IF_ERROR(CheckDeployment(model, deployment));
  const Ranks ranks(model, deployment);
  if (ranks.WaysOf(Role::kExpertUp) == 0)
    return InvalidField("ep", "does not divide the GPUs");
  WorkBudget budget(INT64_MAX);
  TILEPLAN_ASSIGN_OR_RETURN(const Memory memory, PlanMemory(ranks, budget));
  const ServingModel serving(ranks, memory);
  const absl::string_view name = row.Text("model");
  Run run = {
      .model = std::string(name),
      .family = model.type.starts_with("deepseek") ? "deepseek" : model.type,
      .device = deployment.device.name,
      .vendor = VendorOf(ranks.arch),
      .layout = ToString(deployment.layout),
      .series = Joined(row, {"source", "model", "dense_dtype", "expert_dtype",
                             "device", "engine", "engine_version", "lengths"}),
      .is_reserved = deployment.device.name == kReservedDevice ||
                     std::ranges::any_of(kReservedModels,
                                         [&](absl::string_view each) {
                                           return absl::StartsWithIgnoreCase(
                                               name, each);
                                         }),
      .gpu_count = deployment.layout.GpuCount(),
      .tensor_parallel = ranks.WaysOf(Role::kAttention),
      .set = NearestMeasured(ranks.arch),
      .gpu = serving.gpu(),
      .work = serving.work(),
      .limits = serving.LimitsFor(workload),
      .workload = workload,
      .first_token_ms = row.PositiveOrZero("ttft_ms"),
      .token_ms = row.PositiveOrZero("tpot_ms"),
      .has_budget = !row.Text("max_batched_tokens").empty()};
  // A run's own figure includes its idle tail, so it serves only where a time
  // is missing.
  run.tokens_per_second =
      run.first_token_ms > 0 && run.token_ms > 0
          ? ServingPoint{workload, run.first_token_ms, run.token_ms}
                .TokensPerSecond()
          : row.PositiveOrZero("output_tokens_per_s");
  return run;
}

}  // namespace

ServingPoint Run::Predict(const ServingConstantSets& sets) const {
  GpuSpeeds fitted = gpu;
  fitted.fit = &sets[set];
  return PredictLoop(fitted, work, limits, workload);
}

absl::Status ReadRuns(const std::string& folder,
                      std::span<const std::string> model_folders,
                      std::vector<Run>& runs) {
  std::map<std::string, Model> models;
  const auto take = [&](Row& row) {
    const auto [entry, is_new] = models.try_emplace(
        Joined(row, {"model", "dense_dtype", "expert_dtype"}));
    if (is_new) {
      TILEPLAN_ASSIGN_OR_RETURN(entry->second, ModelOf(row, model_folders));
    }
    TILEPLAN_ASSIGN_OR_RETURN(Run run, RunOf(row, entry->second));
    runs.push_back(std::move(run));
    return absl::OkStatus();
  };
  return ForEachRow(folder + "/serving.csv",
                    {"model", "device", "engine", "tp", "dp", "ep",
                     "input_tokens", "output_tokens", "concurrency"},
                    take);
}

}  // namespace tileplan::llm::fit
