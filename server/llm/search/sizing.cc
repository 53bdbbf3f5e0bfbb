#include "server/llm/search/sizing.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/llm/placement/assumptions.h"
#include "server/llm/placement/launch.h"
#include "server/llm/placement/placement.h"
#include "server/llm/search/separate_prefill.h"
#include "server/llm/timing/caveats.h"

namespace tileplan::llm {
namespace {

// A bisection and a frontier's samples, and then the same again for each duty.
constexpr int64_t kPredictionsPerReplica = 128;

constexpr char kHeadroomNote[] =
    "The limits hold for the means under a steady load. Random arrivals come "
    "in bursts, so leave headroom.";

absl::Status CheckGoal(const SizingGoal& goal) {
  constexpr double kMostRequestsPerSecond = 1e6;
  constexpr int64_t kMostGpusOnHand = 1'000'000;
  if (const double load = goal.requests_per_second;
      load != 0 &&
      !(load >= 1 / kMostRequestsPerSecond && load <= kMostRequestsPerSecond))
    return InvalidField(
        "requests_per_second",
        absl::StrFormat("is %g; set it from a millionth to a million",
                        goal.requests_per_second));
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("max_gpu_count", goal.max_gpu_count, 0, kMostGpusOnHand));
  if ((goal.requests_per_second > 0) == (goal.max_gpu_count > 0)) {
    return InvalidField(
        "requests_per_second",
        absl::StrCat(goal.max_gpu_count > 0 ? "is set" : "is unset",
                     ", and so is max_gpu_count; give one: the load to carry, "
                     "or the GPUs on hand"));
  }
  for (const auto& [name, ms] :
       {std::pair("max_time_to_first_token_ms", goal.max_first_token_ms),
        std::pair("max_time_per_output_token_ms", goal.max_token_ms)}) {
    if (!(ms > 0))
      return InvalidField(
          name,
          absl::StrFormat("is %g; set it above 0, or leave it unset", ms));
  }
  if (goal.separate_prefill && goal.max_gpu_count > 0)
    return InvalidField(
        "separate_prefill",
        "is set, which needs requests_per_second in place of max_gpu_count");
  if (goal.workload.concurrency != 0)
    return InvalidField("workload.concurrency",
                        "is set; leave it unset, since the search chooses it");
  return absl::OkStatus();
}

absl::Status CheckOffer(const Offer& offer) {
  constexpr double kHighestPrice = 1e9;
  if (const double price = offer.price_per_gpu_hour.value_or(1);
      !(price > 0 && price <= kHighestPrice))
    return InvalidField(
        "price_per_gpu_hour",
        absl::StrFormat(
            "is %g; set it above 0 and to at most %g, or leave it unset", price,
            kHighestPrice));
  const Device& device = offer.deployment.device;
  if (CanBeTimed(device) && device.figures.memory_bytes > 0)
    return absl::OkStatus();
  return InvalidField("device",
                      "needs memory_bytes and memory_gb_per_s to be sized; set "
                      "them, or name a base_profile");
}

SizedPool ToSizedPool(const Pool& pool, Duty duty) {
  const Replica& replica = *pool.replica;
  return {
      replica.deployment.layout, pool.count,
      LaunchCommandOf(replica.ranks, replica.memory.settings, kMaxGpus, duty)};
}

// `load` is the requests a second that pay for it, or 0 for all that it can
// carry.
Sized ToSized(const Fleet& fleet, const Offer& offer, double load) {
  const bool is_separate = fleet.prefill.replica != nullptr;
  Sized sized = {.device = offer.deployment.device,
                 .pool = ToSizedPool(fleet.pool,
                                     is_separate ? Duty::kDecode : Duty::kBoth),
                 .gpu_count = fleet.GpuCount(),
                 .serving = fleet.point,
                 .requests_per_second = fleet.requests_per_second};
  fleet.pool.replica->serving.Annotate(sized.serving);
  if (is_separate) {
    sized.prefill = ToSizedPool(fleet.prefill, Duty::kPrefill);
    sized.serving.benchmark = {};
    sized.serving.is_extrapolated = true;
  }
  if (!offer.price_per_gpu_hour) return sized;
  const double price_per_hour =
      *offer.price_per_gpu_hour * Real(sized.gpu_count);
  const double tokens_per_hour = 3600 *
                                 (load > 0 ? load : fleet.requests_per_second) *
                                 Real(fleet.point.workload.output_tokens);
  sized.price_per_hour = price_per_hour;
  sized.price_per_million_tokens = 1e6 * price_per_hour / tokens_per_hour;
  return sized;
}

class Sizer {
 public:
  Sizer(const Model& model, const SizingGoal& goal,
        std::span<const UserRun> runs, WorkBudget& budget)
      : model_(model), goal_(goal), runs_(runs), budget_(budget) {}

  void PassOver(const Offer& offer, absl::string_view why) {
    sizing_.notes.push_back(
        absl::StrCat("On ", offer.deployment.device.name, ", ", why));
  }

  absl::Status Add(const Offer& offer, bool is_first) {
    ReplicaBounds bounds = {goal_.workload.SequenceTokens(),
                            goal_.max_gpu_count};
    TILEPLAN_ASSIGN_OR_RETURN(
        Replicas replicas,
        ReplicasOf(model_, offer.deployment, bounds, budget_));
    for (std::string& note : AssumptionsOf(model_, offer.deployment))
      AddOnce(std::move(note), sizing_.assumptions);
    if (replicas.all.empty()) {
      PassOver(offer, replicas.why_none);
      return absl::OkStatus();
    }
    // A wrong guess then errs toward more GPUs.
    TILEPLAN_ASSIGN_OR_RETURN(const Correction correction,
                              Learn(WidestOf(replicas).deployment, is_first));
    TILEPLAN_ASSIGN_OR_RETURN(std::vector<Fleet> fleets,
                              FleetsOf(replicas, correction));
    if (fleets.empty()) {
      bounds.is_wide = true;
      TILEPLAN_ASSIGN_OR_RETURN(
          replicas, ReplicasOf(model_, offer.deployment, bounds, budget_));
      TILEPLAN_ASSIGN_OR_RETURN(fleets, FleetsOf(replicas, correction));
    }
    Replicas separate;
    if (goal_.separate_prefill) {
      Deployment apart = offer.deployment;
      if (!apart.memory_utilization)
        apart.memory_utilization = apart.engine->serving.separate_utilization;
      TILEPLAN_ASSIGN_OR_RETURN(separate,
                                ReplicasOf(model_, apart, bounds, budget_));
      std::ranges::move(SeparateFleets(separate, goal_, correction),
                        std::back_inserter(fleets));
    }
    if (fleets.empty())
      PassOver(offer, NearestLimits(replicas, goal_, correction));
    KeepBest(goal_, fleets);
    for (const Fleet& fleet : fleets)
      TILEPLAN_RETURN_IF_ERROR(AddChoice(fleet, offer));
    for (const Fleet& fleet : FrontierOf(replicas, goal_.workload, correction))
      sizing_.frontier.push_back(ToSized(fleet, offer, 0));
    return absl::OkStatus();
  }

  // Choices that tie stay in their device's order.
  Sizing Finish(std::span<const Device> devices) && {
    std::ranges::stable_sort(sizing_.choices, {}, [&](const Sized& sized) {
      if (goal_.max_gpu_count > 0)
        return std::pair(sized.price_per_million_tokens.value_or(kNoLimit),
                         -sized.requests_per_second);
      return std::pair(sized.price_per_hour.value_or(kNoLimit),
                       Real(sized.gpu_count));
    });
    std::vector<std::string>& notes = sizing_.notes;
    WarnOfOtherDevices(runs_, devices, notes);
    if (!sizing_.choices.empty()) notes.emplace_back(kHeadroomNote);
    notes.insert(notes.end(), caveats_.begin(), caveats_.end());
    std::ranges::move(caveats_, std::back_inserter(sizing_.assumptions));
    sizing_.assumptions.emplace_back(kLoopAssumption);
    return std::move(sizing_);
  }

 private:
  absl::StatusOr<std::vector<Fleet>> FleetsOf(const Replicas& replicas,
                                              const Correction& correction) {
    std::vector<Fleet> fleets;
    for (const auto& replica : replicas.all) {
      TILEPLAN_RETURN_IF_ERROR(budget_.Spend(
          kPredictionsPerReplica * replica->serving.PredictionWork(correction),
          "sizing the layouts"));
      if (std::optional<Fleet> fleet = FleetOf(*replica, goal_, correction))
        fleets.push_back(*std::move(fleet));
    }
    return fleets;
  }

  absl::StatusOr<Correction> Learn(const Deployment& usual, bool is_first) {
    TILEPLAN_ASSIGN_OR_RETURN(
        Correction correction,
        CorrectionFrom(runs_, model_, usual, is_first, budget_, sizing_.notes));
    if (correction.run_count() > 0)
      sizing_.notes.push_back(CorrectionNote(correction, usual.device));
    if (std::string note =
            GuessedLayoutNote(runs_, usual.device, is_first, usual.layout);
        !note.empty())
      sizing_.notes.push_back(std::move(note));
    return correction;
  }

  absl::Status AddChoice(const Fleet& fleet, const Offer& offer) {
    Sized& sized = sizing_.choices.emplace_back(
        ToSized(fleet, offer, goal_.requests_per_second));
    for (const Replica* replica : {fleet.pool.replica, fleet.prefill.replica}) {
      if (replica == nullptr) continue;
      TILEPLAN_ASSIGN_OR_RETURN(Placement placement,
                                Place(replica->ranks, budget_));
      for (std::string& warning : placement.warnings)
        AddOnce(std::move(warning), sized.warnings);
      AddCaveats(replica->ranks, replica->memory, fleet.point, caveats_);
    }
    if (sized.prefill) {
      AddOnce(
          "Separate servers for prefill and decode are unmeasured, and each "
          "pool is sized as if the other never held it up.",
          caveats_);
      sized.warnings.emplace_back(offer.deployment.engine->serving.router_note);
    }
    return absl::OkStatus();
  }

  const Model& model_;
  const SizingGoal& goal_;
  std::span<const UserRun> runs_;
  WorkBudget& budget_;
  Sizing sizing_;
  std::vector<std::string> caveats_;
};

}  // namespace

absl::StatusOr<Sizing> SizeDeployment(const Model& model,
                                      std::span<const Offer> offers,
                                      const SizingGoal& goal,
                                      std::span<const UserRun> runs,
                                      WorkBudget& budget) {
  TILEPLAN_RETURN_IF_ERROR(CheckGoal(goal));
  std::vector<Device> devices;
  std::vector<absl::Status> faults;
  for (size_t i = 0; i < offers.size(); ++i) {
    TILEPLAN_RETURN_IF_ERROR(
        Within(Indexed("devices", i), CheckOffer(offers[i])));
    devices.push_back(offers[i].deployment.device);
    faults.push_back(
        Within("deployment", CheckDeployment(model, offers[i].deployment)));
  }
  // What suits no device is the request's fault.
  const auto sound = std::ranges::find_if(faults, &absl::Status::ok);
  if (sound == faults.end()) return faults[0];
  Workload one = goal.workload;
  one.concurrency = 1;
  TILEPLAN_RETURN_IF_ERROR(Within(
      "workload",
      CheckWorkload(one, model, offers[sound - faults.begin()].deployment)));

  Sizer sizer(model, goal, runs, budget);
  for (size_t i = 0; i < offers.size(); ++i) {
    if (faults[i].ok()) {
      TILEPLAN_RETURN_IF_ERROR(sizer.Add(offers[i], /*is_first=*/i == 0));
    } else {
      sizer.PassOver(offers[i], absl::StrCat(faults[i].message(), "."));
    }
  }
  return std::move(sizer).Finish(devices);
}

}  // namespace tileplan::llm
