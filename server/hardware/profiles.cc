#include "server/hardware/profiles.h"

#include <cstdint>
#include <iterator>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

struct Figure {
  constexpr Figure(double figure) : value(figure) {}  // NOLINT: for the table
  double value;
  bool confirmed = true;
};

// Marks an unconfirmed figure.
constexpr Figure U(double value) {
  Figure figure = value;
  figure.confirmed = false;
  return figure;
}

struct Row {
  const char* name;
  Arch arch;
  Figure figures[std::size(kFigures)];
};

constexpr int64_t kKiB = 1 << 10;
constexpr int64_t kMiB = 1 << 20;
constexpr int64_t kGiB = 1 << 30;
constexpr int64_t kColumnUnits[] = {1, 1, kKiB, kMiB, 1, 1, kGiB, 1};
static_assert(std::size(kColumnUnits) == std::size(kFigures));

// From published KFD topologies, rocminfo reports and the makers' data sheets.
// NVIDIA's boards are the SXM ones, and their LDS is an SM's, of which the
// driver keeps 1 KiB.
//
// Memory is the total that the runtime reports, since engines take their shares
// of that. It is from PyTorch's public out-of-memory reports and vLLM's public
// start-up logs for the A100, H100, H200, MI300X and R9700. The H100 of
// tests/data/h100 has 79.18 GiB. The MI308X, MI325X, MI350X and MI355X are
// assumed to lose the 0.02 GiB that the MI300X does. The rest have their data
// sheet's figure, whose "64 GB" is 64 GiB.
using enum Arch;
// clang-format off
constexpr Row kRows[] = {
    //                                       LDS    L2    core     memory   memory
    //                        CUs    dies    KiB    MiB   MHz      MHz      GiB        GB/s
    {"mi210",      kGfx90a,  {104,   1,      64,    8,    1700,    U(1600), 64,        U(1638)}},
    {"mi250x-die", kGfx90a,  {110,   1,      64,    8,    1700,    U(1600), 64,        U(1638)}},
    {"mi300a",     kGfx942,  {228,   6,      64,    4,    2100,    U(1300), 128,       U(5300)}},
    {"mi300x",     kGfx942,  {304,   8,      64,    4,    2100,    1300,    191.98,    5300}},
    {"mi300x-cpx", kGfx942,  {38,    1,      64,    4,    2100,    U(1300), U(24),     U(662)}},
    {"mi308x",     kGfx942,  {U(80), U(4),   64,    4,    1420,    1300,    U(191.98), U(5300)}},
    {"mi325x",     kGfx942,  {304,   8,      64,    4,    U(2100), U(1500), U(255.98), 6000}},
    {"mi350x",     kGfx950,  {256,   8,      160,   4,    2200,    1900,    U(287.98), U(8000)}},
    {"mi355x",     kGfx950,  {256,   8,      160,   4,    U(2400), U(2000), U(287.98), 8000}},
    {"rx7900xtx",  kGfx1100, {96,    1,      64,    6,    2482,    U(1249), 24,        U(960)}},
    {"rx9070xt",   kGfx1201, {U(64), 1,      U(64), U(8), U(2400), U(1258), U(16),     U(640)}},
    {"r9700",      kGfx1201, {64,    1,      64,    8,    2350,    U(1258), 31.86,     U(640)}},
    {"strix-halo", kGfx1151, {U(40), 1,      U(64), U(2), U(2900), U(1000), U(128),    U(256)}},
    {"a100",       kSm80,    {108,   1,      164,   40,   1410,    U(1593), 79.1,      2039}},
    {"h100",       kSm90,    {132,   1,      228,   50,   1830,    2619,    79.19,     3350}},
    {"h200",       kSm90,    {132,   1,      228,   50,   1830,    U(3201), 139.8,     4800}},
};
// clang-format on

std::vector<Device> MakeProfiles() {
  std::vector<Device> profiles;
  for (const Row& row : kRows) {
    Device device = {.name = row.name, .arch = row.arch};
    for (size_t i = 0; i < std::size(kFigures); ++i) {
      device.figures.*kFigures[i].member =
          static_cast<int64_t>(row.figures[i].value * Real(kColumnUnits[i]));
      if (!row.figures[i].confirmed) {
        device.unconfirmed.emplace_back(kFigures[i].name);
      }
    }
    profiles.push_back(std::move(device));
  }
  return profiles;
}

}  // namespace

std::span<const Device> Profiles() {
  static const auto* const kProfiles = new std::vector<Device>(MakeProfiles());
  return *kProfiles;
}

const Device* BoardNamed(absl::string_view name, Arch arch) {
  const std::string lower = absl::AsciiStrToLower(name);
  const Device* usual = nullptr;
  std::vector<const Device*> mentioned;
  for (const Device& profile : Profiles()) {
    if (profile.arch != arch) continue;
    if (profile.name == lower) return &profile;
    if (absl::StrContains(lower, profile.name)) mentioned.push_back(&profile);
    if (usual == nullptr || profile.name == "mi300x" ||
        profile.name == "mi355x")
      usual = &profile;
  }
  return mentioned.size() == 1 ? mentioned[0] : usual;
}

const Device* BoardOf(const Device& device) {
  return BoardNamed(
      device.base_profile.empty() ? device.name : device.base_profile,
      device.arch);
}

absl::StatusOr<Device> FindProfile(absl::string_view name) {
  for (const Device& profile : Profiles()) {
    if (absl::EqualsIgnoreCase(profile.name, name)) return profile;
  }
  const auto append_name = [](std::string* out, const Device& profile) {
    out->append(profile.name);
  };
  return FieldError(Reason::kUnknownDevice, "",
                    absl::StrCat("is ", Quoted(name), "; the profiles are ",
                                 absl::StrJoin(Profiles(), ", ", append_name)));
}

}  // namespace tileplan
