#include "server/gemm/kernels/menu.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/error.h"
#include "server/gemm/kernels/footprint.h"
#include "server/gemm/kernels/rules.h"

namespace tileplan::kernels {
namespace {

// 256x256x64 with 8 warps is estimated 12% over its registers, and does win.
constexpr double kMaxSpillShare = 0.15;
constexpr int64_t kLongestSide = 256;
// One token count from each range over which the engine's default tile is
// fixed.
constexpr int64_t kDefaultTokenCounts[] = {1,  20,  32,  40, 64,
                                           96, 128, 512, 513};

// The lengths of a step along K.
std::vector<int64_t> Depths(const Target& target, const GemmFormat& format) {
  if (IsScaled(format)) {
    const int64_t power_of_two = format.scale_block_k & -format.scale_block_k;
    return {std::min(power_of_two, kLongestSide)};
  }
  std::vector<int64_t> depths;
  for (int64_t k = target.is_nvidia ? 64 : 16; k <= kLongestSide; k *= 2) {
    // A shorter step compiles with no matrix instructions.
    if (k * Bits(format.a.type) >= 256) depths.push_back(k);
  }
  return depths;
}

// vLLM's tuning space, less what never wins there. On AMD, rules set the warps
// and the stages.
std::vector<KernelConfig> OwnSpace(const Target& target,
                                   const GemmFormat& format) {
  const bool is_narrowed =
      !target.is_nvidia && target.kernel == Kernel::kTriton && IsScaled(format);
  const std::vector<int64_t> depths = Depths(target, format);
  std::vector<KernelConfig> space;
  for (int64_t m = is_narrowed ? 32 : 16; m <= kLongestSide; m *= 2) {
    for (int64_t n = is_narrowed || target.is_nvidia ? 32 : 16;
         n <= kLongestSide; n *= 2) {
      if (is_narrowed && m * n >= 16384) continue;
      for (const int64_t k : depths) {
        KernelConfig config = {.tile = {m, n, k},
                               .grid_strategy = GridStrategy::kDataParallel};
        if (!target.is_nvidia) {
          space.push_back(config);
          continue;
        }
        for (config.num_warps = 4; config.num_warps <= 8;
             config.num_warps *= 2) {
          for (config.num_stages = 2; config.num_stages <= 5;
               ++config.num_stages)
            space.push_back(config);
        }
      }
    }
  }
  return space;
}

std::optional<Refusal> CheckWorthOffering(const Target& target,
                                          const GemmFormat& format,
                                          const KernelConfig& config) {
  if (auto refusal = CheckLdsWithMargin(target, format, config)) return refusal;
  const double spill_share = FootprintOf(target, format, config).spill_share;
  if (spill_share <= kMaxSpillShare) return std::nullopt;
  return Refusal{
      "SPILLS_REGISTERS",
      absl::StrFormat(
          "is predicted to need %.0f%% more registers than it may have",
          100 * spill_share)};
}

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
