// GPU architectures, and the facts that hold for every card of one. Counts of
// CUs and dies are not among them: a card can be partitioned.

#ifndef TILEPLAN_SERVER_HARDWARE_ARCHITECTURE_H_
#define TILEPLAN_SERVER_HARDWARE_ARCHITECTURE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tileplan {

enum class Arch : uint8_t {
  kGfx90a,
  kGfx942,
  kGfx950,
  kGfx1100,
  kGfx1150,
  kGfx1151,
  kGfx1152,
  kGfx1153,
  kGfx1201,
  kSm80,
  kSm86,
  kSm89,
  kSm90,
  kSm100,
  kSm103,
  kSm120,
};

// The FLOP that one CU's matrix units do in a cycle, on dense operands of each
// width and with float32 sums. 0 if they take no such operands.
struct MatrixRates {
  bool operator==(const MatrixRates&) const = default;

  int64_t at_16_bits = 0;
  int64_t at_8_bits = 0;
  int64_t at_4_bits = 0;
};

struct ArchInfo {
  Arch arch;
  absl::string_view name;
  MatrixRates usual_rates;     // Some boards are slower.
  bool is_rdna = false;        // CUs come in pairs, which HIP counts as one.
  bool has_many_dies = false;  // Some cards have more than one XCD.
  bool has_fp8 = false;        // In its matrix units.
  bool fp8_is_fnuz = false;
  bool is_nvidia = false;  // An SM counts as a CU, and shared memory as LDS.
  int generation = 0;      // NVIDIA's major compute capability.
};

const ArchInfo& InfoOf(Arch arch);

inline const char* VendorOf(Arch arch) {
  return InfoOf(arch).is_nvidia ? "NVIDIA" : "AMD";
}

// Takes "gfx942", or a full target such as "gfx942:sramecc+:xnack-".
absl::StatusOr<Arch> ParseArch(absl::string_view name);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_HARDWARE_ARCHITECTURE_H_
