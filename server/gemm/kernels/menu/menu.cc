#include "server/gemm/kernels/menu/menu.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/error.h"
#include "server/gemm/kernels/triton/engine_default.h"
#include "server/gemm/kernels/triton/knobs.h"
#include "server/gemm/kernels/triton/space.h"

namespace tileplan::kernels {
namespace {

// The engine's default is always a candidate, unless it cannot launch.
void AddEngineDefaults(const Target& target, const GemmFormat& format,
                       Menu& menu) {
  auto index = static_cast<int32_t>(menu.offered.size() + menu.refused.size());
  for (const KernelConfig& config : EngineDefaults(target, format)) {
    const auto is_same = [&](const auto& other) {
      return ConfigKey(other.config) == ConfigKey(config);
    };
    if (std::ranges::any_of(menu.offered, is_same)) continue;
    std::erase_if(menu.refused, is_same);
    menu.offered.push_back({index++, config, /*only_as_default=*/true});
  }
}

}  // namespace

Menu::Menu(const Target& target, const GemmFormat& format,
           const std::optional<CandidateSet>& candidates) {
  int32_t index = 0;
  for (const KernelConfig& given :
       candidates ? candidates->configs() : OwnSpace(target, format)) {
    const KernelConfig config = WithScoredKnobs(target, format, given);
    std::optional<Refusal> refusal = CheckLaunch(target, format, config);
    if (!refusal && !candidates)
      refusal = CheckWorthOffering(target, format, config);
    if (refusal) {
      refused.push_back(
          {index++, config, refusal->reason, std::move(refusal->message)});
    } else {
      offered.push_back({index++, config});
    }
  }
  if (!candidates) AddEngineDefaults(target, format, *this);
}

absl::Status Menu::NothingLeft(const std::vector<Rejection>& rejections) {
  const Rejection& first = rejections.front();
  return FieldError(
      Reason::kNoEligibleCandidate, "",
      absl::StrFormat(
          "has no candidate that can launch, of %d; the first is %s: %s",
          rejections.size(), ToString(first.config.tile), first.message));
}

absl::Status CheckHasCandidates(const Selection& selection) {
  if (selection.candidates || IsTriton(*selection.kernel))
    return absl::OkStatus();
  return InvalidField(
      "candidates",
      absl::StrCat("is empty, but ", KernelName(*selection.kernel),
                   "'s kernels are prebuilt; list those that your build has"));
}

int64_t MaxMenuSize(const Selection& selection) {
  if (selection.candidates) return std::ssize(selection.candidates->configs());
  // Sides along M, N and K, and then warps and stages.
  constexpr int kNvidiaSize = 5 * 4 * 3 * 2 * 4;
  constexpr int kAmdSize = 5 * 5 * 5;
  const Target target(selection);
  return kMostEngineDefaults + (target.is_nvidia
                                    ? kNvidiaSize
                                    : kAmdSize * (target.tries_warps ? 3 : 1));
}

}  // namespace tileplan::kernels
