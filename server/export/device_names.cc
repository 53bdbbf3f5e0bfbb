#include "server/export/device_names.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/base/error.h"
#include "server/hardware/profiles.h"

namespace tileplan::exports {
namespace {

// Leaves room for the rest of a name, of the 255 bytes that a file system
// allows.
constexpr size_t kMaxNameBytes = 128;

struct Spellings {
  absl::string_view board;
  std::array<absl::string_view, kMaxKnownNames - 1> vllm;
  std::array<absl::string_view, kMaxKnownNames - 1> sglang;
};

// Both engines take the name that NVIDIA's driver gives.
constexpr Spellings Alike(
    absl::string_view board,
    const std::array<absl::string_view, kMaxKnownNames - 1>& names) {
  return {board, names, names};
}

// What PyTorch calls an Instinct that its driver's table of names lacks.
constexpr absl::string_view kUnnamed = "AMD_Radeon_Graphics";

// From the table of PCI ids in vLLM's platforms/rocm.py, and from the files
// that both engines ship. SGLang takes PyTorch's name, which marks a virtual
// function. For Radeons, that is from libdrm's amdgpu.ids and public reports.
// clang-format off
constexpr Spellings kSpellings[] = {
    {"mi210", {"AMD_Instinct_MI210"}, {"AMD_Instinct_MI210"}},
    {"mi250x-die", {"AMD_Instinct_MI250X", "AMD_Instinct_MI250X_MI250"}, {"AMD_Instinct_MI250X"}},
    {"mi250-die", {"AMD_Instinct_MI250", "AMD_Instinct_MI250X_MI250"}, {"AMD_Instinct_MI250"}},
    {"mi300a", {"AMD_Instinct_MI300A"}, {"AMD_Instinct_MI300A", kUnnamed}},
    {"mi300x", {"AMD_Instinct_MI300X", "AMD_Instinct_MI300X_HF"},
               {"AMD_Instinct_MI300X", "AMD_Instinct_MI300X_VF", kUnnamed}},
    {"mi308x", {"AMD_Instinct_MI308X"}, {"AMD_Instinct_MI308X", kUnnamed}},
    {"mi325x", {"AMD_Instinct_MI325X", "AMD_Instinct_MI325_OAM"},
               {"AMD_Instinct_MI325X", "AMD_Instinct_MI325X_VF", kUnnamed}},
    {"mi350x", {"AMD_Instinct_MI350X", "AMD_Instinct_MI350_OAM"},
               {"AMD_Instinct_MI350X", "AMD_Instinct_MI350X_VF", kUnnamed}},
    {"mi355x", {"AMD_Instinct_MI355X", "AMD_Instinct_MI355_OAM"},
               {"AMD_Instinct_MI355X", "AMD_Instinct_MI355X_VF", kUnnamed}},
    {"mi350p", {"AMD_Instinct_MI350P"}, {"AMD_Instinct_MI350P", kUnnamed}},
    {"w7900", {"AMD_Radeon_PRO_W7900", "AMD_Radeon_Pro_W7900"}, {"AMD_Radeon_PRO_W7900", "AMD_Radeon_Pro_W7900"}},
    {"rx7900xtx", {"AMD_Radeon_RX7900XTX"}, {"AMD_Radeon_RX_7900_XTX", "Radeon_RX_7900_XTX"}},
    {"rx9070xt", {"AMD_Radeon_RX9070XT"}, {"AMD_Radeon_RX_9070_XT"}},
    {"r9700", {"AMD_Radeon_R9700"}, {"AMD_Radeon_AI_PRO_R9700"}},
    {"strix-halo", {"AMD_Radeon_8060S", "Radeon_8060S_Graphics"},
                   {"AMD_Radeon_8060S", "Radeon_8060S_Graphics", kUnnamed}},
    Alike("a100", {"NVIDIA_A100-SXM4-80GB", "NVIDIA_A100_80GB_PCIe", "NVIDIA_A800-SXM4-80GB"}),
    Alike("h100", {"NVIDIA_H100_80GB_HBM3", "NVIDIA_H100", "NVIDIA_H100_PCIe", "NVIDIA_H800"}),
    Alike("h200", {"NVIDIA_H200", "NVIDIA_H200_NVL"}),
    Alike("h100-pcie", {"NVIDIA_H100_PCIe"}),
    Alike("h100-nvl", {"NVIDIA_H100_NVL"}),
    Alike("h20", {"NVIDIA_H20", "NVIDIA_H20-3e"}),
    Alike("rtx-a6000", {"NVIDIA_RTX_A6000"}),
    Alike("l40s", {"NVIDIA_L40S"}),
    Alike("rtx4090", {"NVIDIA_GeForce_RTX_4090"}),
    Alike("b200", {"NVIDIA_B200"}),
    Alike("gb200", {"NVIDIA_GB200"}),
    Alike("b300", {"NVIDIA_B300_SXM6_AC"}),
    Alike("gb300", {"NVIDIA_GB300"}),
    Alike("rtx-pro-6000", {"NVIDIA_RTX_PRO_6000_Blackwell_Server_Edition",
                           "NVIDIA_RTX_PRO_6000_Blackwell_Workstation_Edition",
                           "NVIDIA_RTX_PRO_6000_Blackwell_Max-Q_Workstation_Edition"}),
    Alike("rtx5090", {"NVIDIA_GeForce_RTX_5090"}),
};
// clang-format on

absl::StatusOr<std::string> AsEngineWrites(llm::Engine engine,
                                           absl::string_view name) {
  const std::string written =
      engine == llm::Engine::kVllm
          ? absl::StrJoin(absl::StrSplit(name, absl::ByAnyChar(" \t/"),
                                         absl::SkipEmpty()),
                          "_")
          : absl::StrReplaceAll(name, {{" ", "_"}});
  const auto is_plain = [](char c) {
    return absl::ascii_isgraph(c) && c != '/' && c != '\\';
  };
  if (!written.empty() && written.size() <= kMaxNameBytes &&
      std::ranges::all_of(written, is_plain))
    return written;
  return InvalidField(
      "", absl::StrCat("is ", Quoted(name),
                       ", which cannot be part of a file's name; give 1 to ",
                       kMaxNameBytes,
                       " printable ASCII characters with no slash, such as "
                       "AMD_Instinct_MI300X"));
}

std::vector<std::string> KnownNames(const Device& device, llm::Engine engine) {
  std::vector<std::string> names;
  const Device* board = BoardOf(device);
  for (const Spellings& row : kSpellings) {
    // A partition goes by the name of its card.
    if (board == nullptr || absl::StripSuffix(board->name, "-cpx") != row.board)
      continue;
    for (const absl::string_view name :
         engine == llm::Engine::kVllm ? row.vllm : row.sglang) {
      if (!name.empty()) names.emplace_back(name);
    }
  }
  // A detected device has the driver's own name.
  if (device.name.starts_with("AMD") || device.name.starts_with("NVIDIA")) {
    if (const auto own = AsEngineWrites(engine, device.name); own.ok())
      names.push_back(*own);
  }
  return names;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> DeviceNames(
    const Device& device, llm::Engine engine,
    const std::vector<std::string>& given) {
  std::vector<std::string> names =
      given.empty() ? KnownNames(device, engine) : given;
  for (size_t i = 0; i < given.size(); ++i) {
    TILEPLAN_ASSIGN_WITHIN(Indexed("device_names", i), names[i],
                           AsEngineWrites(engine, given[i]));
  }
  if (!names.empty()) return names;
  return InvalidField(
      "device_names",
      absl::StrCat(
          "is empty, and tileplan does not know what engines call ",
          Quoted(device.name),
          "; give the name in the engine's warning about a missing config"));
}

}  // namespace tileplan::exports
