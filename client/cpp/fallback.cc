#include "client/cpp/fallback.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/gemm/kernels/triton/knobs.h"
#include "server/gemm/kernels/triton/launch_limits.h"
#include "server/gemm/origami/eligibility.h"
#include "server/hardware/profiles.h"
#include "server/rpc/convert/errors.h"
#include "server/rpc/convert/problem_convert.h"

namespace tileplan::internal {
namespace {

constexpr int64_t kLeastLdsBytes = 64 << 10;
constexpr int64_t kSmallBatchedM = 256;  // Origami has a rule that ends there.

// How many times larger or smaller a side is than the usual one, or than the
// problem's own size if that is less.
double Misfit(int64_t side, int64_t usual_side, int64_t problem_size) {
  const auto wanted =
      static_cast<double>(std::clamp<int64_t>(problem_size, 1, usual_side));
  const auto actual = static_cast<double>(std::max<int64_t>(side, 1));
  return std::max(actual / wanted, wanted / actual);
}

// Each GPU that the request could be for, with only its architecture and LDS.
absl::StatusOr<std::vector<Device>> PossibleDevices(
    const v1::DeviceRef& named, const v1::Device& last_seen) {
  const v1::Device& described = named.has_custom() ? named.custom() : last_seen;
  const absl::StatusOr<Device> profile =
      FindProfile(named.has_custom() ? described.base_profile() : named.name());
  // What these three take, every profile does, given that it has the types.
  if (described.arch().empty() && !profile.ok())
    return std::vector{*FindProfile("mi300x"), *FindProfile("mi355x"),
                       *FindProfile("h100")};
  Device device =
      profile.value_or(Device{.figures = {.lds_bytes = kLeastLdsBytes}});
  if (!described.arch().empty()) {
    TILEPLAN_ASSIGN_WITHIN("device.custom.arch", device.arch,
                           ParseArch(described.arch()));
  }
  if (described.lds_bytes() != 0)
    device.figures.lds_bytes = described.lds_bytes();
  return std::vector{device};
}

class Chooser {
 public:
  using Offer = std::pair<int32_t, KernelConfig>;  // With its index.

  static absl::StatusOr<Chooser> Make(const v1::Selection& selection,
                                      const v1::Device& last_seen) {
    Chooser chooser;
    chooser.kernel_ = FromProto(selection.kernel());
    chooser.asks_for_origami_ =
        selection.cost_model() == v1::COST_MODEL_ORIGAMI;
    TILEPLAN_ASSIGN_OR_RETURN(chooser.devices_,
                              PossibleDevices(selection.device(), last_seen));
    TILEPLAN_ASSIGN_WITHIN("triton_version", chooser.version_,
                           ParseTritonVersion(selection.triton_version()));
    for (const v1::KernelConfig& candidate : selection.candidates()) {
      TILEPLAN_ASSIGN_WITHIN(Indexed("candidates", chooser.candidates_.size()),
                             const KernelConfig config, ParseConfig(candidate));
      chooser.candidates_.push_back(config);
    }
    return chooser;
  }

  // Those that pass, nearest to 128x128x64 first. For a table they must pass at
  // smaller M too.
  absl::StatusOr<std::vector<Offer>> Rank(const v1::Problem& given,
                                          bool is_table) const {
    TILEPLAN_ASSIGN_OR_RETURN(const Problem problem, ParseProblem(given));
    TILEPLAN_RETURN_IF_ERROR(CheckKernelRuns(kernel_, problem));
    const GemmShape& shape = problem.shape;
    std::vector<Offer> offers;
    std::optional<std::string> first_refusal;
    for (int32_t index = 0; index < std::ssize(candidates_); ++index) {
      const KernelConfig config = Filled(problem.format, candidates_[index]);
      std::optional<std::string> refusal;
      for (const int64_t m :
           {shape.m, std::min(shape.m, kSmallBatchedM), int64_t{1}}) {
        if (refusal || (m != shape.m && !is_table)) break;
        refusal = WhyRefused({{m, shape.n, shape.k, shape.batch},
                              problem.format,
                              problem.experts},
                             config);
      }
      if (!refusal) offers.emplace_back(index, config);
      if (!first_refusal) first_refusal = refusal;
    }
    if (offers.empty()) {
      return FieldError(
          Reason::kNoEligibleCandidate, "",
          absl::StrCat(
              "has no candidate that is sure to launch, and no server answers; "
              "the first: ",
              first_refusal.value_or(""),
              devices_.size() > 1
                  ? "; name the device, since each must now suit any GPU"
                  : ""));
    }
    std::ranges::stable_sort(offers, {}, [&](const Offer& offer) {
      const Mnk& tile = offer.second.tile;
      return Misfit(tile.m, 128, shape.m) * Misfit(tile.n, 128, shape.n) *
             Misfit(tile.k, 64, shape.k);
    });
    return offers;
  }

 private:
  kernels::Target TargetOn(const Device& device) const {
    return kernels::Target(
        {.device = device, .kernel = kernel_, .triton_version = version_});
  }

  // Triton's own default for the stages may not fit.
  KernelConfig Filled(const GemmFormat& format, KernelConfig config) const {
    if (!kernel_) return config;
    if (config.num_stages == 0) config.num_stages = 2;
    return kernels::WithScoredKnobs(TargetOn(devices_.front()), format, config);
  }

  std::optional<std::string> WhyRefused(const Problem& problem,
                                        const KernelConfig& config) const {
    const GemmFormat& format = problem.format;
    for (const Device& device : devices_) {
      if (kernel_) {
        if (auto refusal =
                kernels::CheckLaunch(TargetOn(device), format, config))
          return std::move(refusal->message);
        if (!asks_for_origami_ && kernels::HasOwnCore(device.arch)) continue;
      }
      const Mnk& tile = config.tile;
      if (Real(tile.k) * (Real(tile.m) * Bytes(format.a.type) +
                          Real(tile.n) * Bytes(format.b.type)) >
          Real(device.figures.lds_bytes))
        return absl::StrCat("needs more LDS than ", device.figures.lds_bytes,
                            " bytes");
      if (const auto flaw =
              origami::FindShapeFlaw(format, config, problem.shape);
          flaw && problem.experts.count == 0)
        return std::string(origami::FlawName(*flaw));
    }
    return std::nullopt;
  }

  std::optional<Kernel> kernel_;
  bool asks_for_origami_ = false;
  TritonVersion version_;
  std::vector<Device> devices_;
  std::vector<KernelConfig> candidates_;
};

}  // namespace

absl::StatusOr<v1::SelectKernelsResponse> Fallback(
    const v1::SelectKernelsRequest& request, const v1::Device& last_seen) {
  TILEPLAN_ASSIGN_WITHIN("selection", const Chooser chooser,
                         Chooser::Make(request.selection(), last_seen));
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("top_k", request.top_k(), 0));
  v1::SelectKernelsResponse response;
  for (const v1::Problem& problem : request.problems()) {
    const auto offers = Within(Indexed("problems", response.rankings_size()),
                               chooser.Rank(problem, /*is_table=*/false));
    v1::Ranking& ranking = *response.add_rankings();
    if (!offers.ok()) {
      ToProto(offers.status(), *ranking.mutable_error());
      continue;
    }
    for (const auto& [index, config] : *offers) {
      if (ranking.choices_size() == std::max(request.top_k(), 1)) break;
      v1::Choice& choice = *ranking.add_choices();
      ToProto(config, *choice.mutable_config());
      choice.set_candidate_index(index);
    }
  }
  return response;
}

absl::StatusOr<v1::PlanKernelTableResponse> Fallback(
    const v1::PlanKernelTableRequest& request, const v1::Device& last_seen) {
  TILEPLAN_ASSIGN_WITHIN("selection", const Chooser chooser,
                         Chooser::Make(request.selection(), last_seen));
  TILEPLAN_ASSIGN_WITHIN("problem", const auto offers,
                         chooser.Rank(request.problem(), /*is_table=*/true));
  v1::PlanKernelTableResponse response;
  ToProto(offers.front().second, *response.add_configs());
  response.add_candidate_indices(offers.front().first);
  response.add_ranges()->set_max_m(request.problem().m());
  v1::PlanKernelTableResponse::GroupRange& groups =
      *response.add_group_ranges();
  groups.set_max_m(request.problem().m());
  groups.set_group_size(1);
  return response;
}

}  // namespace tileplan::internal
