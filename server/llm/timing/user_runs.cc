#include "server/llm/timing/user_runs.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/error.h"
#include "server/hardware/profiles.h"
#include "server/llm/engine/catalog/catalog.h"
#include "server/llm/placement/breaches.h"
#include "server/llm/placement/violations.h"
#include "server/llm/timing/serving.h"

namespace tileplan::llm {
namespace {

absl::Status CheckRunTimes(const UserRun& run) {
  constexpr double kLongestMs = 1e9;
  for (const auto& [name, ms] :
       {std::pair("time_to_first_token_ms", run.first_token_ms),
        std::pair("time_per_output_token_ms", run.token_ms)}) {
    if (!(ms >= 0 && ms <= kLongestMs))
      return InvalidField(
          name, absl::StrFormat("is %g; set it from 0 to %g", ms, kLongestMs));
  }
  if (run.first_token_ms > 0 || run.token_ms > 0) return absl::OkStatus();
  return InvalidField("",
                      "has no time; give time_per_output_token_ms, "
                      "time_to_first_token_ms or result_json");
}

absl::StatusOr<ServingPoint> PredictRun(const UserRun& run, const Model& model,
                                        Deployment deployment,
                                        WorkBudget& budget) {
  TILEPLAN_RETURN_IF_ERROR(CheckRunTimes(run));
  if (run.layout) deployment.layout = *run.layout;
  // The run may be longer than what is being planned for.
  if (deployment.max_sequence_tokens &&
      *deployment.max_sequence_tokens < run.workload.SequenceTokens())
    deployment.max_sequence_tokens.reset();
  TILEPLAN_RETURN_IF_ERROR(
      Within("layout", CheckDeployment(model, deployment)));
  TILEPLAN_RETURN_IF_ERROR(
      Within("workload", CheckWorkload(run.workload, model, deployment)));
  TILEPLAN_RETURN_IF_ERROR(
      budget.Spend(2 * BreachWork(model), "predicting the runs"));
  const Ranks ranks(model, deployment);
  const std::string layout = ToString(deployment.layout);
  if (const std::vector<Breach> breaches = FindBreaches(ranks);
      !breaches.empty())
    return InvalidField("layout",
                        absl::StrCat("is ", layout, ", which is illegal: ",
                                     ToViolation(breaches[0]).message));
  TILEPLAN_ASSIGN_OR_RETURN(const Memory memory, PlanMemory(ranks, budget));
  if (!HasCache(memory))
    return InvalidField(
        "layout",
        absl::StrCat("is ", layout, ", in which the weights do not fit on ",
                     deployment.device.name,
                     "; give the layout and the device that it ran on"));
  return ServingModel(ranks, memory).Predict(run.workload);
}

}  // namespace

std::string NameOf(std::span<const UserRun> runs, size_t index) {
  return runs[index].name.empty() ? Indexed("runs", index)
                                  : Quoted(runs[index].name);
}

bool RanOn(const UserRun& run, const Device& device, bool is_first_device) {
  if (run.device_name.empty()) return is_first_device;
  if (absl::EqualsIgnoreCase(run.device_name, device.name)) return true;
  // A driver and a profile have different names for one board.
  const Device* board = BoardMentioned(run.device_name, device.arch);
  return board != nullptr && board == BoardMentioned(device.name, device.arch);
}

void WarnOfOtherDevices(std::span<const UserRun> runs,
                        std::span<const Device> devices,
                        std::vector<std::string>& warnings) {
  for (size_t i = 0; i < runs.size(); ++i) {
    if (std::ranges::none_of(devices, [&](const Device& device) {
          return RanOn(runs[i], device, /*is_first_device=*/true);
        }))
      warnings.push_back(absl::StrCat(
          "The run ", NameOf(runs, i), " is of the device ",
          Quoted(runs[i].device_name), ", so it corrects nothing here."));
  }
}

absl::StatusOr<Correction> CorrectionFrom(std::span<const UserRun> runs,
                                          const Model& model,
                                          const Deployment& deployment,
                                          bool is_first_device,
                                          WorkBudget& budget,
                                          std::vector<std::string>& warnings) {
  Correction correction;
  for (size_t i = 0; i < runs.size(); ++i) {
    const UserRun& run = runs[i];
    if (!RanOn(run, deployment.device, is_first_device)) continue;
    const absl::StatusOr<ServingPoint> point =
        Within(Indexed("runs", i), PredictRun(run, model, deployment, budget));
    if (!point.ok())
      return run.name.empty()
                 ? point.status()
                 : Annotated(point.status(),
                             absl::StrCat(" (from ", NameOf(runs, i), ")"));
    if (!correction.AddRun(run.layout.value_or(deployment.layout).GpuCount(),
                           *point, run.first_token_ms, run.token_ms)) {
      warnings.push_back(absl::StrFormat(
          "The run %s is more than %g times from its prediction, which is %.0f "
          "ms to the first token and %.1f ms for each. "
          "It is probably of another deployment, so its correction stops at "
          "that factor.",
          NameOf(runs, i), Correction::kLargestRatio, point->first_token_ms,
          point->token_ms));
    }
    for (const EngineRules* other : DefaultEngines()) {
      if (other->package != deployment.engine->package &&
          absl::StartsWith(run.backend, other->package))
        warnings.push_back(absl::StrCat(
            "The run ", NameOf(runs, i), " says that it is of ", other->name,
            ", and it corrects times for ", deployment.engine->name, "."));
    }
    if (run.failed_count > 0)
      warnings.push_back(
          absl::StrFormat("In the run %s, %d of the requests failed, and its "
                          "times are of the rest.",
                          NameOf(runs, i), run.failed_count));
  }
  return correction;
}

std::string CorrectionNote(const Correction& correction, const Device& device) {
  return absl::StrFormat(
      "The times on %s are corrected by %d of your runs, the less the further "
      "they are from one.",
      device.name, correction.run_count());
}

std::string GuessedLayoutNote(std::span<const UserRun> runs,
                              const Device& device, bool is_first_device,
                              const Layout& layout) {
  if (std::ranges::none_of(runs, [&](const UserRun& run) {
        return !run.layout && RanOn(run, device, is_first_device);
      }))
    return "";
  return absl::StrCat("A run on ", device.name,
                      " gives no layout, and is taken for ", ToString(layout),
                      "; if it was not, give --runs-layout (runs.layout).");
}

}  // namespace tileplan::llm
