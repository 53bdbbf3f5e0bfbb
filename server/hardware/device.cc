#include "server/hardware/device.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/hardware/profiles.h"

namespace tileplan {
namespace {

// Names are echoed in every answer, and printed on terminals.
absl::Status CheckName(const std::string& name) {
  constexpr size_t kMaxNameBytes = 256;  // As in hipDeviceProp_t.
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
  if (name.size() <= kMaxNameBytes && std::ranges::none_of(name, is_control)) {
    return absl::OkStatus();
  }
  return InvalidField("name",
                      absl::StrFormat("is %s; use one line of at most %d bytes",
                                      Quoted(name), kMaxNameBytes));
}

absl::Status CheckDevice(const Device& device) {
  TILEPLAN_RETURN_IF_ERROR(CheckName(device.name));
  for (const FigureInfo& figure : kFigures) {
    const int64_t value = device.figures.*figure.member;
    if (value == 0 && !figure.required) continue;
    if (value == 0 && device.source == DeviceSource::kCustom) {
      return InvalidField(figure.name,
                          "is 0 or unset; set it, or name a base_profile");
    }
    TILEPLAN_RETURN_IF_ERROR(CheckInRange(figure.name, value, 1, figure.most));
  }
  constexpr int64_t kMostRate = 1 << 20;  // Far beyond any GPU.
  for (const auto& [name, member] : kRates) {
    TILEPLAN_RETURN_IF_ERROR(Within(
        kRatesName, CheckInRange(name, device.rates.*member, 0, kMostRate)));
  }
  TILEPLAN_RETURN_IF_ERROR(Within(kLinksName, CheckLinks(device.links)));
  if (device.figures.xcd_count > device.figures.cu_count) {
    return InvalidField(
        "xcd_count",
        absl::StrFormat("is %d, which leaves a die with no CU; set it to at "
                        "most cu_count (%d)",
                        device.figures.xcd_count, device.figures.cu_count));
  }
  return absl::OkStatus();
}

int64_t CusPerDie(const Device& device) {
  return device.figures.cu_count / device.figures.xcd_count;
}

// The R9700 is the RX 9070 XT's chip with twice the memory. Clocks cannot tell
// such cards apart, since each maker sets its own.
bool IsR9700(const Device& device, const Device& r9700) {
  // KFD gives no name, and HIP gives this one to a card that libdrm lacks.
  const bool is_unnamed = device.name == InfoOf(device.arch).name ||
                          device.name == "AMD Radeon Graphics";
  if (!is_unnamed)
    return absl::StrContains(absl::AsciiStrToLower(device.name), r9700.name);
  // Three quarters is midway between the two cards.
  return device.figures.cu_count == r9700.figures.cu_count &&
         device.figures.memory_bytes > r9700.figures.memory_bytes * 3 / 4;
}

// The profile of the same architecture that is closest, first by the size of a
// die, which survives partitioning. Nothing if the architecture has none.
std::optional<Device> MostSimilarProfile(const Device& device) {
  // NVIDIA's drivers always name the board, and its clocks say less.
  if (const Device* named = BoardMentioned(device.name, device.arch);
      named != nullptr && InfoOf(device.arch).is_nvidia)
    return *named;
  const DeviceFigures& seen = device.figures;
  const auto distance = [&](const Device& profile) {
    const DeviceFigures& known = profile.figures;
    const double memory_gap = Real(known.memory_bytes) / Real(known.cu_count) -
                              Real(seen.memory_bytes) / Real(seen.cu_count);
    return std::tuple(!Divides(CusPerDie(profile), seen.cu_count),
                      known.cu_count != seen.cu_count,
                      std::abs(Real(known.core_mhz) - Real(seen.core_mhz)),
                      known.cu_count < seen.cu_count,  // It is no part of that.
                      seen.memory_bytes == 0 ? 0 : std::abs(memory_gap));
  };
  std::optional<Device> best;
  for (const Device& profile : Profiles()) {
    if (profile.arch != device.arch) continue;
    if (profile.name == "r9700") {
      if (IsR9700(device, profile)) return profile;
      continue;
    }
    // Their figures are also those of a commoner board, or of a part of one.
    if (profile.name == "w7900" || profile.name == "mi250-die" ||
        profile.name == "mi350p") {
      if (&profile == BoardMentioned(device.name, device.arch)) return profile;
      continue;
    }
    if (!best || distance(profile) < distance(*best)) best = profile;
  }
  return best;
}

// What a profile suggests for a device that may be a part of such a card.
DeviceFigures ScaledTo(const Device& profile, int64_t cu_count) {
  DeviceFigures figures = profile.figures;
  figures.xcd_count =
      Divides(CusPerDie(profile), cu_count) ? cu_count / CusPerDie(profile) : 0;
  figures.memory_bytes = figures.memory_bytes * cu_count / figures.cu_count;
  figures.memory_gb_per_s =
      figures.memory_gb_per_s * cu_count / figures.cu_count;
  return figures;
}

// No driver reports them. A board that `profile` is not has its architecture's,
// which a GeForce halves when it sums in float32.
void FillRates(const Device* profile, Device& device) {
  const ArchInfo& arch = InfoOf(device.arch);
  MatrixRates likely = arch.usual_rates;
  bool is_confirmed = !arch.is_nvidia;
  if (profile != nullptr && profile->arch == device.arch) {
    likely = profile->rates;
    is_confirmed = std::ranges::count(profile->unconfirmed, kRatesName) == 0;
  } else if (absl::StrContains(device.name, "GeForce")) {
    likely.at_16_bits /= 2;
    likely.at_8_bits /= 2;
  }
  if (!is_confirmed && device.rates.at_16_bits == 0)
    device.unconfirmed.emplace_back(kRatesName);
  for (const RateInfo& rate : kRates) {
    if (device.rates.*rate.member == 0)
      device.rates.*rate.member = likely.*rate.member;
  }
}

Links LikelyLinks(const Device& device) {
  const Device* board = BoardOf(device);
  return board != nullptr ? board->links : kPcie4;
}

}  // namespace

absl::StatusOr<Device> MakeCustomDevice(const DeviceSpec& spec) {
  Device device = {.name = spec.name.empty() ? "custom" : spec.name,
                   .figures = spec.figures,
                   .rates = spec.rates,
                   .source = DeviceSource::kCustom};
  if (!spec.base_profile.empty()) {
    TILEPLAN_ASSIGN_WITHIN("base_profile", const Device base,
                           FindProfile(spec.base_profile));
    device.arch = base.arch;
    device.base_profile = base.name;
    const int64_t cu_count =
        spec.figures.cu_count == 0
            ? base.figures.cu_count
            : std::clamp<int64_t>(spec.figures.cu_count, 1, kMaxCuCount);
    for (const FigureInfo& figure : kFigures) {
      if (device.figures.*figure.member != 0) continue;
      device.figures.*figure.member = base.figures.*figure.member;
      // A part of the card has only a part of its dies and its memory.
      const bool is_whole_cards = ScaledTo(base, cu_count).*figure.member !=
                                  base.figures.*figure.member;
      if (is_whole_cards ||
          std::ranges::count(base.unconfirmed, figure.name) > 0) {
        device.unconfirmed.emplace_back(figure.name);
      }
    }
  } else if (spec.arch.empty()) {
    return InvalidField("arch", "is unset; set it, or name a base_profile");
  }
  if (!spec.arch.empty()) {
    TILEPLAN_ASSIGN_WITHIN("arch", device.arch, ParseArch(spec.arch));
  }
  FillRates(BoardMentioned(
                device.base_profile.empty() ? device.name : device.base_profile,
                device.arch),
            device);
  device.links = Filled(spec.links, LikelyLinks(device));
  TILEPLAN_RETURN_IF_ERROR(CheckDevice(device));
  return device;
}

absl::StatusOr<Device> MakeDetectedDevice(const DeviceSpec& spec,
                                          DeviceSource source) {
  Device device = {.name = spec.name,
                   .figures = spec.figures,
                   .rates = spec.rates,
                   .source = source};
  TILEPLAN_ASSIGN_WITHIN("arch", device.arch, ParseArch(spec.arch));
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("cu_count", spec.figures.cu_count, 1, kMaxCuCount));
  const ArchInfo& arch = InfoOf(device.arch);
  if (device.name.empty()) device.name = std::string(arch.name);
  if (device.figures.xcd_count == 0 && !arch.has_many_dies) {
    device.figures.xcd_count = 1;
  }
  std::optional<Device> profile = MostSimilarProfile(device);
  if (!spec.base_profile.empty()) {
    TILEPLAN_ASSIGN_WITHIN("base_profile", profile,
                           FindProfile(spec.base_profile));
  }
  if (profile) {
    device.base_profile = profile->name;
    const DeviceFigures likely = ScaledTo(*profile, device.figures.cu_count);
    for (const FigureInfo& figure : kFigures) {
      if (device.figures.*figure.member != 0) continue;
      device.figures.*figure.member = likely.*figure.member;
      device.unconfirmed.emplace_back(figure.name);
    }
  }
  FillRates(BoardMentioned(
                spec.base_profile.empty() ? device.name : spec.base_profile,
                device.arch),
            device);
  device.links = Filled(spec.links, LikelyLinks(device));
  TILEPLAN_RETURN_IF_ERROR(CheckDevice(device));

  // Some builds of amdgpu sum L2 over a partition's dies
  // (fill_in_l2_l3_pcache).
  if (profile && arch.has_many_dies &&
      device.figures.l2_bytes ==
          profile->figures.l2_bytes * device.figures.xcd_count) {
    device.figures.l2_bytes = profile->figures.l2_bytes;
  }
  return device;
}

}  // namespace tileplan
