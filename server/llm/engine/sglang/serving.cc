#include <cmath>
#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "server/base/arithmetic.h"
#include "server/llm/engine/ranks.h"
#include "server/llm/engine/sglang/sglang.h"

namespace tileplan::llm {
namespace {

// From benchmark/server_traffic.py. Lengths are drawn from a share of the given
// one up to all of it.
Flags SglangBenchmark(const Ranks& ranks, const Workload& workload) {
  const double ratio = workload.equal_lengths ? 1 : 1 - 2 * kLengthSpread;
  const auto longest = [&](int64_t mean) {
    return std::llround(2 * Real(mean) / (1 + ratio));
  };
  const int64_t prefix_tokens = workload.CachedTokens();
  const int64_t request_count = kRequestsPerClient * workload.concurrency;
  Flags flags = {
      {"python3", "-m", std::string(ranks.engine.sglang.benchmark_module)}};
  flags.Add("--model", kModelWord);
  std::string tag = absl::StrCat(kDeviceTag, "=", ranks.deployment.device.name);
  if (prefix_tokens > 0) {
    flags.Add("--dataset-name", "generated-shared-prefix");
    flags.Add("--gsp-num-groups", 1);
    flags.Add("--gsp-prompts-per-group", request_count);
    flags.Add("--gsp-system-prompt-len", longest(prefix_tokens));
    flags.Add("--gsp-question-len",
              longest(workload.input_tokens - prefix_tokens));
    flags.Add("--gsp-output-len", longest(workload.output_tokens));
    flags.Add("--gsp-range-ratio", ratio);
    tag = absl::StrCat(kPrefixTag, "=", prefix_tokens, ",", tag);
  } else {
    flags.Add("--dataset-name", "random-ids");
    flags.Add("--random-input-len", longest(workload.input_tokens));
    flags.Add("--random-output-len", longest(workload.output_tokens));
    flags.Add("--random-range-ratio", ratio);
    flags.Add("--num-prompts", request_count);
    flags.Add("--tokenize-prompt");
  }
  flags.Add("--max-concurrency", workload.concurrency);
  flags.Add("--flush-cache");  // Of an earlier run's prompts.
  flags.Add("--output-file", kRunsFile);
  flags.Add("--tag", tag);
  return flags;
}

void AddSglangDutyFlags(const Ranks& /*ranks*/, Duty duty, Flags& flags) {
  flags.Add("--disaggregation-mode",
            duty == Duty::kPrefill ? "prefill" : "decode");
}

}  // namespace

void AddSglangServingRules(EngineRules& rules) {
  rules.serving = {
      .mixes_phases = false,  // Unless --enable-mixed-chunk is given.
      .outgrows_graphs = true,
      .usual_draft_tokens = 3,  // From auto_choose_speculative_params.
      .benchmark = SglangBenchmark,
      .add_duty_flags = AddSglangDutyFlags,
      .router_note =
          "Separate servers need Mooncake's transfer engine, RDMA between "
          "their nodes, and SGLang's router with --pd-disaggregation."};
}

}  // namespace tileplan::llm
