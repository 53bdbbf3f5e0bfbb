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

// One token count from each range over which the engine's default tile is
// fixed.
constexpr int64_t kDefaultTokenCounts[] = {1,  20,  32,  40, 64,
                                           96, 128, 512, 513};

// On AMD the engine's default is always a candidate, unless it cannot launch.
void AddEngineDefaults(const Target& target, const GemmFormat& format,
                       Menu& menu) {
  auto index = static_cast<int32_t>(menu.offered.size() + menu.refused.size());
  for (const int64_t m : kDefaultTokenCounts) {
    std::optional<KernelConfig> config = EngineDefault(
        target, {.shape = {.m = m}, .format = format, .experts = {.count = 1}});
    if (!config || CheckLaunch(target, format, *config)) continue;
    const auto is_same = [&](const auto& other) {
      return ConfigKey(other.config) == ConfigKey(*config);
    };
    if (std::ranges::any_of(menu.offered, is_same)) continue;
    std::erase_if(menu.refused, is_same);
    config->group_size_m = 0;
    menu.offered.push_back({index++, *config, /*only_as_default=*/true});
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
  if (!candidates && !target.is_nvidia)
    AddEngineDefaults(target, format, *this);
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
  // Sides along M, N and K; then warps and stages, or the defaults.
  constexpr int kNvidiaSize = 5 * 4 * 3 * 2 * 4;
  constexpr int kAmdSize = 5 * 5 * 5;
  return InfoOf(selection.device.arch).is_nvidia
             ? kNvidiaSize
             : kAmdSize + std::ssize(kDefaultTokenCounts);
}

}  // namespace tileplan::kernels
