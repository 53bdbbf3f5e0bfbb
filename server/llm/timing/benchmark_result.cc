#include "server/llm/timing/benchmark_result.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/llm/config/config_reader.h"
#include "server/llm/engine/launch_command.h"

namespace tileplan::llm {
namespace {

constexpr int64_t kMostInResult = int64_t{1} << 50;

// With fewer, the mean first token is mostly the opening rush, and says little
// of ours.
constexpr int64_t kLeastRequestsPerClient = 5;

double Figure(const ConfigReader& result, absl::string_view key) {
  const std::optional<double> value =
      result.Number(key, 0, Real(kMostInResult));
  if (!value)
    result.Refuse(
        key,
        "is missing; give a file of `vllm bench serve --save-result`, or of "
        "SGLang's benchmark with --output-file");
  return value.value_or(0);
}

// SGLang's own account of its flags. Older releases split attention by a
// switch.
std::optional<Layout> ServerLayout(const ConfigReader& result) {
  const std::optional<ConfigReader> server = result.Section("server_info");
  if (!server || !server->Has("tp_size")) return std::nullopt;
  const auto size = [&](absl::string_view key) {
    return server->Positive(key, kMaxGpus, 1);
  };
  const int64_t ep = size("ep_size");
  const int64_t groups = size("attn_dp_size");
  const int64_t dp = groups > 1 ? groups : size("dp_size");
  return Layout{.tensor_parallel = size("tp_size"),
                .pipeline_parallel = size("pp_size"),
                .data_parallel = dp,
                .expert_parallel = ep > 1,
                .expert_parallel_size = ep > 1 ? ep : 0,
                .data_parallel_attention =
                    groups > 1 ||
                    (dp > 1 && server->Flag("enable_dp_attention") == true)};
}

// What our own benchmark command stored: as vLLM's keys, or in SGLang's one
// tag.
std::optional<std::string> StoredTag(const ConfigReader& result,
                                     absl::string_view name) {
  if (result.Has(name)) return result.Text(name);
  const std::string tag = result.Apart().Text("tag").value_or("");
  const size_t start = tag.find(absl::StrCat(name, "="));
  if (start == std::string::npos) return std::nullopt;
  const std::string value = tag.substr(start + name.size() + 1);
  return value.substr(0, value.find(",tileplan_"));
}

void ReadStoredTags(const ConfigReader& result, UserRun& run) {
  run.device_name = StoredTag(result, kDeviceTag).value_or(run.device_name);
  if (const auto text = StoredTag(result, kLayoutTag)) {
    run.layout = ParseLayoutText(*text);
    if (!run.layout)
      result.Refuse(kLayoutTag, absl::StrCat("is ", Quoted(*text),
                                             "; give a layout such as tp8,EP"));
  }
  if (const auto text = StoredTag(result, kPrefixTag)) {
    int64_t tokens = 0;
    if (!absl::SimpleAtoi(*text, &tokens))
      result.Refuse(kPrefixTag, "must be a count of tokens");
    run.workload.cached_input_share =
        std::min(Real(tokens) / Real(run.workload.input_tokens), 1.0);
  }
}

// Requests came at a set rate or all at once, and not as others finished.
bool IsOpenLoop(const ConfigReader& result) {
  const ConfigReader lenient =
      result.Apart();  // An endless rate is "inf" or Infinity.
  return !result.Has("max_concurrency") ||
         lenient.Number("request_rate", 0, Real(kMostInResult)).has_value() ||
         lenient.Text("request_rate") == "trace";
}

double ClientCount(const ConfigReader& result, const UserRun& run) {
  if (result.Has("concurrency")) return Figure(result, "concurrency");
  if (!IsOpenLoop(result))
    return std::min(Figure(result, "max_concurrency"),
                    Figure(result, "completed"));
  // Little's law.
  return Figure(result, "request_throughput") *
         (run.first_token_ms +
          Real(run.workload.output_tokens - 1) * run.token_ms) /
         1000;
}

int64_t NearestCount(double value) {
  return std::llround(std::clamp(value, 1.0, Real(kMostInResult)));
}

}  // namespace

absl::StatusOr<UserRun> ReadBenchmarkResult(absl::string_view json,
                                            UserRun run) {
  const ConfigReader result("result_json", json);
  const int64_t completed = NearestCount(Figure(result, "completed"));
  if (Figure(result, "completed") == 0)
    result.Refuse(
        "completed",
        "is 0; no request succeeded, so there is no time to learn from");
  const double output_tokens = Figure(result, "total_output_tokens");
  run.first_token_ms = Figure(result, "mean_ttft_ms");
  run.token_ms = Figure(result, "mean_tpot_ms");
  run.backend = result.Apart().Text("backend").value_or("");
  run.failed_count = result.Integer("failed", 0, kMostInResult).value_or(0);

  Workload& workload = run.workload;
  workload = {.input_tokens = NearestCount(
                  Figure(result, "total_input_tokens") / Real(completed)),
              .output_tokens = NearestCount(output_tokens / Real(completed))};
  workload.concurrency = NearestCount(ClientCount(result, run));
  const bool is_random = result.Apart()
                             .Text("dataset_name")
                             .value_or("random")
                             .starts_with("random");
  workload.equal_lengths =
      is_random && result.Has("random_range_ratio")
          ? Figure(result, "random_range_ratio") == 1
          : Divides(completed, NearestCount(output_tokens));
  workload.accepted_length =
      result
          .Number(result.FirstOf(
                      {"spec_decode_acceptance_length", "accept_length"}),
                  0, Real(kMostInResult))
          .value_or(0);
  if (IsOpenLoop(result) ||
      completed < kLeastRequestsPerClient * workload.concurrency)
    run.first_token_ms = 0;

  if (const std::optional<Layout> layout = ServerLayout(result))
    run.layout = layout;
  ReadStoredTags(result, run);
  TILEPLAN_RETURN_IF_ERROR(result.status());
  return run;
}

}  // namespace tileplan::llm
