// A device in the Origami model's terms. Every rate here, and every other
// constant in this folder that is called fitted, is AMD's, from rocm-origami
// 0.0.3. None may change: this model's promise is to equal that release.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_MACHINE_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_MACHINE_H_

#include <cstdint>

#include "server/hardware/device.h"

namespace tileplan::origami {

struct Machine {
  Arch arch;
  int64_t cu_count;
  int64_t cu_limit;  // CUs that the grid may use.
  int64_t die_count;
  int64_t cus_per_die;
  int64_t group_width;  // Scoring assumes that a die's tiles form a square.
  int64_t matrix_units_per_cu;
  int64_t lds_bytes;
  int64_t l2_bytes;
  int64_t core_mhz;
  bool has_mall;  // The cache between L2 and DRAM.
  double l2_bytes_per_cycle;
  double mall_bytes_per_cycle;
  double dram_bytes_per_cycle;
  double bandwidth_share_per_cu;  // Of MALL and DRAM, the most one CU can draw.

  bool operator==(const Machine&) const = default;
};

absl::Status CheckModelled(const Device& device);

// The device has passed CheckModelled.
Machine MakeMachine(const Device& device, int64_t cu_limit);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_MACHINE_H_
