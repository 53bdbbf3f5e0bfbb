#include <cstdint>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/llm/engine/ranks.h"
#include "server/llm/engine/vllm/vllm.h"

namespace tileplan::llm {
namespace {

// From benchmarks/serve.py. The prefix comes on top of the random input, and
// lengths are drawn to either side of the mean.
Flags VllmBenchmark(const Ranks& ranks, const Workload& workload) {
  const int64_t prefix_tokens = workload.CachedTokens();
  Flags flags = {{"vllm", "bench", "serve"}};
  flags.Add("--model", kModelWord);
  if (NeedsOwnCode(ranks)) flags.Add("--trust-remote-code");
  flags.Add("--dataset-name", "random");
  flags.Add("--random-input-len", workload.input_tokens - prefix_tokens);
  flags.Add("--random-output-len", workload.output_tokens);
  if (prefix_tokens > 0) flags.Add("--random-prefix-len", prefix_tokens);
  if (!workload.equal_lengths) flags.Add("--random-range-ratio", kLengthSpread);
  flags.Add("--max-concurrency", workload.concurrency);
  flags.Add("--num-prompts", kRequestsPerClient * workload.concurrency);
  // With one seed, a sweep's later runs would find their prompts in the prefix
  // cache.
  flags.Add("--seed", workload.concurrency);
  flags.Add("--ignore-eos");
  flags.Add("--save-result");
  flags.Add("--append-result");
  flags.Add("--result-filename", kRunsFile);
  flags.Add("--metadata",
            absl::StrCat(kDeviceTag, "=", ranks.deployment.device.name));
  flags.Add(
      absl::StrCat(kLayoutTag, "=",
                   absl::StrReplaceAll(ToString(ranks.layout), {{" ", ""}})));
  if (prefix_tokens > 0)
    flags.Add(absl::StrCat(kPrefixTag, "=", prefix_tokens));
  return flags;
}

void AddVllmDutyFlags(const Ranks& /*ranks*/, Duty duty, Flags& flags) {
  flags.Add(
      "--kv-transfer-config",
      absl::StrCat(R"({"kv_connector":"NixlConnector","kv_role":"kv_)",
                   duty == Duty::kPrefill ? "producer" : "consumer", R"("})"));
}

}  // namespace

void AddVllmServingRules(EngineRules& rules) {
  rules.serving = {
      .mixes_phases = true,  // From Scheduler.schedule.
      .benchmark = VllmBenchmark,
      .add_duty_flags = AddVllmDutyFlags,
      // A connector can turn the extensible cache off, and with it the larger
      // share.
      .separate_utilization = 0.92,
      .router_note =
          "Separate servers need the nixl package, VLLM_NIXL_SIDE_CHANNEL_HOST "
          "set to each node's address, and a router that sends a request to "
          "one of each."};
}

}  // namespace tileplan::llm
