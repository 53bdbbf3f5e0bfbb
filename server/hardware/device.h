// A GPU, or one partition of one, as the planners see it.

#ifndef TILEPLAN_SERVER_HARDWARE_DEVICE_H_
#define TILEPLAN_SERVER_HARDWARE_DEVICE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/hardware/architecture.h"
#include "server/hardware/links.h"

namespace tileplan {

// Some grid strategies try every CU count, so this bounds their cost.
inline constexpr int64_t kMaxCuCount = 1024;

// 0 means unknown.
struct DeviceFigures {
  int64_t cu_count = 0;   // Real CUs, also on RDNA.
  int64_t xcd_count = 0;  // Compute dies.
  int64_t lds_bytes = 0;  // For one workgroup.
  int64_t l2_bytes = 0;   // Of one die.
  int64_t core_mhz = 0;
  int64_t memory_mhz = 0;
  int64_t memory_bytes = 0;
  int64_t memory_gb_per_s = 0;

  bool operator==(const DeviceFigures&) const = default;
};

struct FigureInfo {
  const char* name;  // As in the API and in device files.
  int64_t DeviceFigures::*member;
  int64_t most;
  bool required;
};

// The upper bounds are far beyond any GPU, and catch a wrong unit.
inline constexpr FigureInfo kFigures[] = {
    {"cu_count", &DeviceFigures::cu_count, kMaxCuCount, true},
    {"xcd_count", &DeviceFigures::xcd_count, kMaxCuCount, true},
    {"lds_bytes", &DeviceFigures::lds_bytes, int64_t{1} << 50, true},
    {"l2_bytes", &DeviceFigures::l2_bytes, int64_t{1} << 50, true},
    {"core_mhz", &DeviceFigures::core_mhz, 100'000, true},
    {"memory_mhz", &DeviceFigures::memory_mhz, 100'000, true},
    {"memory_bytes", &DeviceFigures::memory_bytes, int64_t{1} << 50, false},
    {"memory_gb_per_s", &DeviceFigures::memory_gb_per_s, 1'000'000, false},
};

inline constexpr char kRatesName[] = "flops_per_cycle";

struct RateInfo {
  const char* name;  // Within kRatesName.
  int64_t MatrixRates::*member;
};

inline constexpr RateInfo kRates[] = {{"at_16_bits", &MatrixRates::at_16_bits},
                                      {"at_8_bits", &MatrixRates::at_8_bits},
                                      {"at_4_bits", &MatrixRates::at_4_bits}};

enum class DeviceSource : uint8_t { kProfile, kHip, kKfd, kCuda, kCustom };

// A device as a user or a driver describes it: unchecked, and maybe partial.
struct DeviceSpec {
  std::string name;
  std::string arch;
  std::string base_profile;
  DeviceFigures figures;
  MatrixRates rates;
  Links links;
};

// A checked device: every required figure is known and in range.
struct Device {
  std::string name;
  Arch arch = Arch::kGfx942;
  DeviceFigures figures;
  MatrixRates rates;
  Links links;
  DeviceSource source = DeviceSource::kProfile;
  std::string base_profile;  // What filled the gaps, if anything.
  // Names of the figures that no driver or published capture vouches for.
  std::vector<std::string> unconfirmed;

  bool operator==(const Device&) const = default;
};

// Fills a user's device from its base profile, if it names one, and checks it.
absl::StatusOr<Device> MakeCustomDevice(const DeviceSpec& spec);

// Checks what a driver reported. What it left out is taken from the base
// profile, or else the most similar one, scaled to the CUs and marked as
// unconfirmed.
absl::StatusOr<Device> MakeDetectedDevice(const DeviceSpec& spec,
                                          DeviceSource source);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_HARDWARE_DEVICE_H_
