#include "server/hardware/profiles.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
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
  // What its rates at 16 and 8 bits are, as a share of its architecture's.
  Figure rate_share = 1;
};

constexpr int64_t kKiB = 1 << 10;
constexpr int64_t kMiB = 1 << 20;
constexpr int64_t kGiB = 1 << 30;
constexpr int64_t kColumnUnits[] = {1, 1, kKiB, kMiB, 1, 1, kGiB, 1};
static_assert(std::size(kColumnUnits) == std::size(kFigures));

// From published KFD topologies, rocminfo reports and the makers' data sheets.
// NVIDIA's boards are the SXM ones unless the name says otherwise. Their clock
// is that of the matrix units where it is known, and their LDS is an SM's, of
// which the driver keeps 1 KiB. The h100-pcie to the rtx5090 are from OpenXLA's
// target_config/specs, NVIDIA's aisimulate 0.13.0 and published output of
// deviceQuery. The RTX PRO 6000 is the Server Edition.
//
// Memory is the total that the runtime reports, since engines take their shares
// of that. It is from PyTorch's public out-of-memory reports and vLLM's public
// start-up logs for the A100, H100, H200, MI300X and R9700, and from those
// sources for the other NVIDIA boards. The H100 of tests/data/h100 has 79.18
// GiB. The MI308X, MI325X, MI350X and MI355X are assumed to lose the 0.02 GiB
// that the MI300X does. The rest have their data sheet's figure, whose "64 GB"
// is 64 GiB.
using enum Arch;
// clang-format off
constexpr Row kRows[] = {
    //                                       LDS    L2    core     memory   memory
    //                        CUs    dies    KiB    MiB   MHz      MHz      GiB        GB/s      rates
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
    {"h100-pcie",  kSm90,    {114,   1,      228,   50,   1622,    1593,    79.1,      2039}},
    {"h100-nvl",   kSm90,    {132,   1,      228,   U(60), U(1785), U(2619), U(92.6),  U(3930)}},
    {"h20",        kSm90,    {78,    1,      228,   U(60), U(1830), U(2619), 95.0,     4000},    0.25},
    {"rtx-a6000",  kSm86,    {84,    1,      100,   6,    1800,    U(8001), 47.5,      768},     U(1)},
    {"l40s",       kSm89,    {142,   1,      100,   96,   2520,    9001,    44.3,      864}},
    {"rtx4090",    kSm89,    {128,   1,      100,   72,   2520,    10501,   23.5,      1008},    0.5},
    {"b200",       kSm100,   {148,   1,      228,   126.5, 1835,   3996,    178.35,    7672}},
    {"gb200",      kSm100,   {152,   1,      228,   129.25, 1926,  3996,    184.3,     7928}},
    {"b300",       kSm103,   {148,   1,      228,   126.5, 1898,   3996,    267.7,     7672},    U(1)},
    {"gb300",      kSm103,   {152,   1,      228,   129.25, 1933,  3996,    276.6,     7928},    U(1)},
    {"rtx-pro-6000", kSm120, {188,   1,      U(100), 128, 2430,    U(14001), 95.0,     U(1792)}},
    {"rtx5090",    kSm120,   {170,   1,      100,   96,   2407,    14001,   31.3,      1792},    U(0.5)},
    {"mi250-die",  kGfx90a,  {104,   1,      64,    8,    1700,    U(1600), 64,        U(1638)}},
    {"mi350p",     kGfx950,  {128,   4,      160,   4,    U(2200), U(1900), U(144),    U(4000)}},
    {"w7900",      kGfx1100, {96,    1,      64,    6,    U(2495), U(1125), 48,        U(864)}},
};
// clang-format on

// AMD's are from its data sheets, with one 400 Gb/s adapter assumed for each
// GPU. NVIDIA's are from systems/*.yaml in aiconfigurator-core 0.12.0, where a
// GB200's or GB300's other nodes are those of its NVLink rack. The H20 is taken
// for an H100, and any board that is not here for a PCIe 4 card: the gfx90a
// boards' partial meshes of xGMI too.
constexpr Links kMi300Mesh = {8, 7 * 64, 50, true};
constexpr Links kMi350Mesh = {8, 7 * 76.8, 50, true};
constexpr Links kPcie5 = {8, 64, 50};
constexpr std::pair<absl::string_view, Links> kBoardLinks[] = {
    {"mi300a", {4, 3 * 128, 50, true}},
    {"mi300x", kMi300Mesh},
    {"mi300x-cpx", kMi300Mesh},
    {"mi308x", kMi300Mesh},
    {"mi325x", kMi300Mesh},
    {"mi350x", kMi350Mesh},
    {"mi355x", kMi350Mesh},
    {"mi350p", kPcie5},
    {"rx9070xt", kPcie5},
    {"r9700", kPcie5},
    {"strix-halo", {1, 32, 1.25}},  // One to a machine, on 10 Gb/s Ethernet.

    {"a100", {8, 300, 25}},
    {"h100", {8, 450, 50}},
    {"h200", {8, 450, 50}},
    {"h20", {8, 450, 50}},
    {"h100-pcie", kPcie5},
    {"h100-nvl", kPcie5},
    {"b200", {8, 900, 100}},
    {"b300", {8, 900, 100}},
    {"gb200", {4, 900, 900}},
    {"gb300", {4, 900, 900}},
    {"rtx-pro-6000", kPcie5},
    {"rtx5090", kPcie5}};

Links LinksOf(absl::string_view board) {
  for (const auto& [name, links] : kBoardLinks) {
    if (name == board) return links;
  }
  return kPcie4;
}

std::vector<Device> MakeProfiles() {
  std::vector<Device> profiles;
  for (const Row& row : kRows) {
    Device device = {
        .name = row.name, .arch = row.arch, .links = LinksOf(row.name)};
    for (size_t i = 0; i < std::size(kFigures); ++i) {
      device.figures.*kFigures[i].member =
          static_cast<int64_t>(row.figures[i].value * Real(kColumnUnits[i]));
      if (!row.figures[i].confirmed) {
        device.unconfirmed.emplace_back(kFigures[i].name);
      }
    }
    device.rates = InfoOf(row.arch).usual_rates;
    for (int64_t* rate : {&device.rates.at_16_bits, &device.rates.at_8_bits})
      *rate = static_cast<int64_t>(Real(*rate) * row.rate_share.value);
    if (!row.rate_share.confirmed) device.unconfirmed.emplace_back(kRatesName);
    profiles.push_back(std::move(device));
  }
  return profiles;
}

// "NVIDIA H100 PCIe" and "h100-pcie" end alike.
std::string Squashed(absl::string_view name) {
  std::string letters = absl::AsciiStrToLower(name);
  std::erase_if(letters, [](char c) { return !absl::ascii_isalnum(c); });
  return letters;
}

}  // namespace

std::span<const Device> Profiles() {
  static const auto* const kProfiles = new std::vector<Device>(MakeProfiles());
  return *kProfiles;
}

const Device* BoardMentioned(absl::string_view name, Arch arch) {
  for (const Device& profile : Profiles()) {
    if (profile.arch == arch && profile.name == name) return &profile;
  }
  const std::string letters = Squashed(name);
  const Device* longest = nullptr;  // "H200" mentions the H20 too.
  for (const Device& profile : Profiles()) {
    if (profile.arch != arch) continue;
    if (absl::StrContains(letters,
                          Squashed(absl::StripSuffix(profile.name, "-die"))) &&
        (longest == nullptr || profile.name.size() > longest->name.size()))
      longest = &profile;
  }
  return longest;
}

const Device* BoardNamed(absl::string_view name, Arch arch) {
  if (const Device* mentioned = BoardMentioned(name, arch)) return mentioned;
  const Device* usual = nullptr;
  for (const Device& profile : Profiles()) {
    if (profile.arch == arch && (usual == nullptr || profile.name == "mi300x" ||
                                 profile.name == "mi355x"))
      usual = &profile;
  }
  return usual;
}

int64_t MatrixMhz(const Device& device) {
  const int64_t peak_mhz = device.figures.core_mhz;
  if (device.source == DeviceSource::kProfile ||
      device.source == DeviceSource::kCustom || !InfoOf(device.arch).is_nvidia)
    return peak_mhz;
  const Device* board = BoardMentioned(device.name, device.arch);
  return board == nullptr ? peak_mhz
                          : std::min(peak_mhz, board->figures.core_mhz);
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
