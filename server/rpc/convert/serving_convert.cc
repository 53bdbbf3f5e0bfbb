#include "server/rpc/convert/serving_convert.h"

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/error.h"
#include "server/llm/timing/benchmark_result.h"
#include "server/rpc/convert/deployment_convert.h"
#include "server/rpc/limits.h"

namespace tileplan {
namespace {

absl::StatusOr<llm::UserRun> ParseRun(const v1::ServingRun& in) {
  llm::UserRun run = {.name = in.name(),
                      .device_name = in.device_name(),
                      .workload = ParseWorkload(in.workload()),
                      .first_token_ms = in.time_to_first_token_ms(),
                      .token_ms = in.time_per_output_token_ms()};
  if (in.has_layout()) run.layout = ParseLayout(in.layout());
  if (in.result_json().empty()) return run;
  if (in.has_workload() || run.first_token_ms != 0 || run.token_ms != 0)
    return InvalidField(
        "result_json",
        "is given, and so is a workload or a time; give only one of them");
  absl::StatusOr<llm::UserRun> read =
      llm::ReadBenchmarkResult(in.result_json(), std::move(run));
  if (read.ok() || in.name().empty()) return read;
  return Annotated(read.status(),
                   absl::StrCat(" (from ", Quoted(in.name()), ")"));
}

void AddParts(const llm::StepTime& step,
              google::protobuf::RepeatedPtrField<v1::StepPart>& out) {
  for (const auto& [name, member] : llm::kStepParts) {
    v1::StepPart& part = *out.Add();
    part.set_name(name);
    part.set_predicted_us(step.*member);
  }
}

}  // namespace

llm::Workload ParseWorkload(const v1::Workload& in) {
  return {in.input_tokens(),       in.output_tokens(), in.concurrency(),
          in.cached_input_share(), in.equal_lengths(), in.accepted_length()};
}

absl::StatusOr<std::vector<llm::UserRun>> ParseRuns(
    const google::protobuf::RepeatedPtrField<v1::ServingRun>& runs) {
  TILEPLAN_RETURN_IF_ERROR(CheckCount("runs", runs.size(), llm::kMaxRuns));
  std::vector<llm::UserRun> parsed;
  for (int i = 0; i < runs.size(); ++i) {
    TILEPLAN_ASSIGN_WITHIN(Indexed("runs", i), parsed.emplace_back(),
                           ParseRun(runs[i]));
  }
  return parsed;
}

// A checked workload's counts fit their fields.
void ToProto(const llm::ServingPoint& point, v1::ServingPoint& out) {
  v1::Workload& workload = *out.mutable_workload();
  workload.set_input_tokens(point.workload.input_tokens);
  workload.set_output_tokens(point.workload.output_tokens);
  workload.set_concurrency(static_cast<int32_t>(point.workload.concurrency));
  workload.set_cached_input_share(point.workload.cached_input_share);
  workload.set_equal_lengths(point.workload.equal_lengths);
  workload.set_accepted_length(point.workload.accepted_length);
  out.set_time_to_first_token_ms(point.first_token_ms);
  out.set_time_per_output_token_ms(point.token_ms);
  out.set_output_tokens_per_second(point.TokensPerSecond());
  out.set_running_requests(static_cast<int32_t>(point.running_requests));
  AddParts(point.decode, *out.mutable_decode_step());
  AddParts(point.prefill, *out.mutable_prefill_step());
  out.set_extrapolated(point.is_extrapolated);
  out.set_typical_error(point.typical_error);
  out.mutable_benchmark_command()->Assign(point.benchmark.words.begin(),
                                          point.benchmark.words.end());
}

}  // namespace tileplan
